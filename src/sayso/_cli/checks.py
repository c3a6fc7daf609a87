"""The doctor's checks. Unlike other commands, they talk to each channel's service directly."""

import difflib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from sayso._cli import messages, output, recovery
from sayso._cli.common import one_shot
from sayso._cli.sign_in_checks import check_sign_in
from sayso._client.backend import Backend
from sayso._client.remote.backend import Remote
from sayso._client.settings import PREFIX, Settings, all_fields, load_settings
from sayso._domain.errors import ConfigurationError, SaysoError, StorageError
from sayso._domain.people import check_name
from sayso._domain.runs import STOPPED
from sayso._domain.text import listed, one_line, shorten
from sayso._service.delivery.channel_host import ChannelHost
from sayso._service.delivery.listener import UNHEARD, advice_if_unheard
from sayso._service.engine import Engine
from sayso.channels import Channel, Finding, SendFailed, _registry

Checked = tuple[str, Finding]  # what was checked, and what was found

_DEAD = "`sayso deliveries` shows who missed what. Then use `sayso deliveries retry` or `drop`."
_NO_DATABASE = f"Check {PREFIX}DATABASE_URL, and that its server runs or its file can be written."
_IN_ENV_FILE = re.compile(r"^\s*(?:export\s+)?(\w+)\s*=", re.MULTILINE)


def run_checks() -> Iterator[Checked]:
    """After a failed check, only those that depend on it are skipped."""
    yield from (("settings", finding) for finding in _unknown_names())
    try:
        settings = load_settings()
        check_name(settings.name, f"{PREFIX}NAME")
    except ConfigurationError as error:
        yield "settings", Finding("problem", str(error), "Correct it in the environment or .env.")
        return
    if settings.server_url or settings.api_key:
        yield from _server()
        return
    yield "settings", Finding("ok", f"The agent's name is {settings.name!r}.")
    with ExitStack() as stack:
        engine = None
        try:
            backend = stack.enter_context(one_shot([]))  # with no channel, nothing is sent
            assert isinstance(backend, Engine)
            yield "database", Finding("ok", backend.operations.database())
            yield from _unfinished_work(backend)
            engine = backend
        except ConfigurationError as error:
            yield "database", Finding("problem", str(error))
        except StorageError as error:
            yield "database", Finding("problem", str(error), _NO_DATABASE)
        try:
            yield from (("sign-in", finding) for finding in check_sign_in(settings, engine))
        except SaysoError as error:
            yield "sign-in", Finding("problem", str(error))
        for name, load in _registry.installed().items():
            try:
                yield from ((name, finding) for finding in _channel(load, settings, engine))
            except (SaysoError, SendFailed) as error:
                yield name, Finding("problem", str(error))


def _server() -> Iterator[Checked]:
    """The database and the channels are the server's, and `sayso doctor` checks them there."""
    try:
        with one_shot() as backend:
            assert isinstance(backend, Remote)
            name, role = backend.identity.name, backend.identity.role
            yield "server", Finding("ok", f"{backend.url} takes this key as {name!r}, an {role}.")
            if role == "admin":
                yield from _unfinished_work(backend)
            else:
                yield from (("pause", finding) for finding in _pauses(backend))
    except SaysoError as error:
        yield "server", Finding("problem", str(error))


def _names_set() -> set[str]:
    names = set(os.environ)
    with suppress(OSError):
        names.update(_IN_ENV_FILE.findall(Path(".env").read_text("utf-8-sig", "replace")))
    return {name.upper() for name in names}


def _unknown_names() -> Iterator[Finding]:
    given = {name.removeprefix(PREFIX) for name in _names_set() if name.startswith(PREFIX)}
    kinds = []
    for channel, load in _registry.installed().items():
        try:
            kinds.append(load())
        except ConfigurationError:  # it is reported later, and its settings cannot be known
            given = {name for name in given if not name.startswith(channel.upper())}
    known = [name.upper() for name in all_fields(kinds)]
    for name in sorted(given - set(known)):
        close = difflib.get_close_matches(name, known, n=1)
        fix = f"Did you mean {PREFIX}{close[0]}?" if close else "Remove it."
        yield Finding("problem", f"{PREFIX}{name} is not a setting of Sayso's.", fix)


def _unfinished_work(backend: Backend) -> Iterator[Checked]:
    yield from (("outbox", finding) for finding in _outbox(backend))
    yield "threads", _threads(backend)
    yield "calls", _calls(backend)
    yield "messages", _messages(backend)
    yield from (("policy", finding) for finding in _policy(backend))
    yield from (("pause", finding) for finding in _pauses(backend))


def _policy(backend: Backend) -> Iterator[Finding]:
    if (policy := backend.policy.get()) is None:
        return
    if not policy.problems:
        yield Finding("ok", f"Version {policy.version} is in force, and has the people it needs.")
    for problem in policy.problems:
        fix = "Change the people, or edit what `sayso policy show --toml` prints and apply it."
        yield Finding("problem", problem, fix)


def _pauses(backend: Backend) -> Iterator[Finding]:
    for pause in backend.operations.pauses():
        whom = f"The agent {pause.agent!r} has" if pause.agent else "All agents have"
        yield Finding(
            "warning",
            f"{whom} been paused since {output.moment(pause.since)}.",
            "No approved call starts and no thread resumes until `sayso unpause`.",
        )


def _outbox(backend: Backend) -> Iterator[Finding]:
    backlog = backend.operations.backlog()
    if not backlog:
        yield Finding("ok", "Nothing is waiting to be sent.")
    for one in backlog:
        cause = f" One failed with: {one_line(one.error)}" if one.error else ""
        if one.waiting:
            yield Finding(
                "problem" if one.error and not one.given_up else "warning",
                f"{output.count(one.waiting, 'message')} waiting for {one.queue}.{cause}",
                "Keep `sayso serve` running, with that channel's settings.",
            )
        if one.given_up:
            kind = _registry.BUILT_IN.get(one.queue.partition(":")[0], Channel)
            yield Finding(
                "warning",
                f"{output.count(one.given_up, 'message')} given up on for {one.queue}.{cause}",
                f"{_DEAD} {kind._undelivered_advice}".strip(),
            )


def _threads(backend: Backend) -> Finding:
    stopped = [repr(thread.thread_id) for thread in recovery.find_threads(backend, list(STOPPED))]
    if not stopped:
        return Finding("ok", "None has failed or stalled.")
    fix = "`sayso threads show THREAD` says why. Then use `sayso threads retry` or `cancel`."
    return Finding("problem", _counted(stopped, "thread", "stopped"), fix)


def _calls(backend: Backend) -> Finding:
    unknown = [call.id for call in recovery.find_calls(backend, ["unknown"])]
    if not unknown:
        return Finding("ok", "None has an unknown outcome.")
    fix = "Find out whether each had its effect. Then use `sayso calls done ID` or `retry`."
    return Finding("problem", _counted(unknown, "call", "cut short"), fix)


def _messages(backend: Backend) -> Finding:
    dead = [message.id for message in messages.search(backend, ["dead"])]
    if not dead:
        return Finding("ok", "None is dead.")
    fix = "`sayso messages show ID` says why. Mend that, then use `sayso messages replay ID`."
    return Finding("warning", _counted(dead, "message", "dead"), fix)


def _counted(ids: list[str], noun: str, state: str) -> str:
    return f"{output.count(len(ids), noun)} {state}: {shorten(listed(ids), 200)}."


def _channel(
    load: Callable[[], type[Channel]], settings: Settings, engine: Engine | None
) -> Iterator[Finding]:
    kind = load()
    if (channel := settings.channel(kind)) is None:
        yield from kind._check_unused(_names_set())
        return
    host = ChannelHost(engine.store, engine.context, channel, engine.closing) if engine else None
    with _registry.blaming(channel.name), closing(channel):
        yield from channel.check(host)
    if engine is not None and channel._runs_listener and _is_unheard(engine, channel.name):
        advice = advice_if_unheard([channel.name])
        yield Finding("warning", UNHEARD, advice)


def _is_unheard(engine: Engine, channel: str) -> bool:
    pending = engine.search(None, "pending", None, 500)
    used = {delivery.channel for request in pending for delivery in request.deliveries}
    return channel in used and not engine.operations.has_listener(channel)
