import logging
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import uuid
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

from sayso import Sayso, Telegram
from sayso._store import open_store
from sayso.testing import Clock, FakeTelegram
from tests.support import shell, warm_start
from tests.support.postgres import Postgres

pytest_plugins = ["tests.support.overheads"]
pytest.register_assert_rewrite("tests.release.installed", "tests.release.uses")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A run in a shell's background or under `nohup` ignores these, and so would the tests' programs.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TESTS_MUST_NOT_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


def is_developers_setting(name):
    name = name.upper()
    return name.startswith(("SAYSO_", "LANGSMITH_", "LANGCHAIN_")) or name.endswith("_PROXY")


# Taken before any test can change it.
CLEAN_ENV = {name: value for name, value in os.environ.items() if not is_developers_setting(name)}


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's settings, or sends anything through a proxy or a tracer."""
    for name in list(os.environ):
        if is_developers_setting(name):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_background_crash(caplog):
    """Background threads log what they cannot handle, which would otherwise go unnoticed."""
    yield
    records = [r for phase in ("setup", "call") for r in caplog.get_records(phase)] + caplog.records
    crashes = [
        r for r in records if r.name == "sayso" and r.levelno >= logging.ERROR and r.exc_info
    ]
    assert not crashes, logging.Formatter().format(crashes[0])


@pytest.fixture(scope="session")
def postgres():
    with Postgres.started() as server:
        yield server


def pytest_generate_tests(metafunc):
    """A test on the database runs on both. Marked `anywhere`, it runs through a server too."""
    chosen = metafunc.definition.iter_markers("parametrize")
    if "database_url" in metafunc.fixturenames and not any(
        "database_url" in m.args[0] for m in chosen
    ):
        is_anywhere = metafunc.definition.get_closest_marker("anywhere") is not None
        places = ["sqlite"]
        if not metafunc.definition.get_closest_marker("one_database"):
            places.append("postgresql")
        if is_anywhere:
            places.append("http")
        metafunc.parametrize("database_url", places, indirect=True)


def is_over_http(request):
    return request.node.callspec.params["database_url"] == "http"


@pytest.fixture
def served(database_url, clock, no_background_crash):
    from tests.support.served import Served

    with Served(database_url, clock) as servers:
        yield servers


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("migrated") / "sayso.db"
    open_store(f"sqlite:///{path}").close()
    return path


@pytest.fixture(scope="session")
def migrated_template(postgres):
    with postgres.database("migrated") as url:
        open_store(url).close()
        postgres.keep_out("migrated")  # a database that is in use cannot be copied
        yield "migrated"


@pytest.fixture
def database_url(request, tmp_path):
    """A copy of a migrated database, since migrating would take longer than most tests do."""
    is_empty = request.node.get_closest_marker("empty_database") is not None
    if request.param != "postgresql":
        if not is_empty:
            shutil.copy(request.getfixturevalue("migrated_file"), tmp_path / "sayso.db")
        yield f"sqlite:///{tmp_path}/sayso.db"
    else:
        postgres = request.getfixturevalue("postgres")
        template = "template1" if is_empty else request.getfixturevalue("migrated_template")
        with postgres.database(f"t{uuid.uuid4().hex}", template) as url:
            yield url


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def make_human(request, database_url, clock, no_background_crash):
    """Each client stands for one process on the test's database."""
    if "tg" in request.fixturenames:
        request.getfixturevalue("tg")  # so that it outlives the clients
    if is_over_http(request):
        request.getfixturevalue("served")
    made = []

    def make(*channels, name="agent"):
        if is_over_http(request):
            return request.getfixturevalue("served").client(name, channels)
        made.append(Sayso(name=name, database_url=database_url, channels=channels, clock=clock))
        return made[-1]

    yield make
    for client in reversed(made):
        client.close()


@pytest.fixture
def human(make_human):
    """No channels: the test answers through `decide`."""
    return make_human()


@pytest.fixture(scope="session")
def fork_server():
    with warm_start.ForkServer.started(CLEAN_ENV) as server:
        yield server


def starts_warm(request):
    return warm_start.IS_POSSIBLE and request.node.get_closest_marker("warm_start") is not None


@pytest.fixture
def popen(request):
    """`subprocess.Popen` for a Python program. In a test marked `warm_start`, it is far quicker."""
    if starts_warm(request):
        return request.getfixturevalue("fork_server").popen
    return subprocess.Popen


@pytest.fixture(autouse=True)
def warm_shell(request, monkeypatch):
    """In a test marked `warm_start`, each `sayso` in a `run_shell` script starts by a fork too."""
    if not starts_warm(request):
        yield
        return
    with shell.relayed_sayso(request.getfixturevalue("popen")) as folder:
        monkeypatch.setattr(shell, "FIRST_FOLDERS", [folder, *shell.FIRST_FOLDERS])
        yield


@pytest.fixture
def python(popen):
    """Starts a script that has Sayso's names imported. Its streams are pipes unless given."""
    started = []

    def start(code, *, env=None, **streams):
        command = [sys.executable, "-u", "-c", f"from sayso import *\n{textwrap.dedent(code)}"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        env = os.environ | (env or {})
        started.append(popen(command, env=env, text=True, start_new_session=True, **streams))
        return started[-1]

    yield start
    for process in started:
        with process, suppress(ProcessLookupError):
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)  # with the children that it forked


@pytest.fixture
def tg():
    with FakeTelegram(rate_limits=False) as server:
        yield server


@pytest.fixture
def bot(tg):
    def channel(chat=None, **options):
        return Telegram(tg.token, chat and chat.id, api_url=tg.url, **options)

    return channel
