"""Making, mounting and watching the application."""

import asyncio
import threading
from pathlib import Path

import pytest
from opentelemetry import trace
from prometheus_client.parser import text_string_to_metric_families

from sayso import AsyncSayso, ConfigurationError, Sayso, StorageError
from sayso._domain.policy.rules import Policy
from sayso._service.policy import judging, versions
from sayso._service.standing import giving
from sayso._store import outbox
from sayso.server import create_app
from tests.server.api.support import Caller, ok, one_database, refused
from tests.support.policy import operator
from tests.support.server import RunningServer


@pytest.mark.parametrize("prefix", ["", "/tools/sayso"])
def test_it_starts_from_the_settings_with_or_without_a_lifespan(prefix):
    with RunningServer(prefix=prefix) as server, Caller(server.url) as stranger:
        ok(stranger.get("/healthz"))
        assert Path(".sayso/sayso.db").exists()
        assert ok(stranger.get("/openapi.json")).get("servers", [{"url": ""}]) == [{"url": prefix}]
        with Sayso() as human:
            key = human._core.backend().operations.create_key("shop", "agent")
        with Caller(server.url, key) as agent:
            assert [agent.ask()] == agent.ids()
            refused(agent.read("req_none"), 404, "NOT_FOUND")
    server.app.state.context.core.close()


@one_database
def test_a_given_client_is_used_and_left_open(database_url, caller):
    human = AsyncSayso(database_url=database_url, channels=[])
    engine = human._core.backend()
    with RunningServer(human) as server:
        assert caller("shop", url=server.url).ask()
    assert not engine.closing.is_set()
    asyncio.run(human.close())


@pytest.mark.parametrize(
    ("name", "value"),
    [("SAYSO_RATE_LIMIT", "0"), ("SAYSO_RATE_LIMIT", "100/min"), ("SAYSO_API_KEY", "sayso_x")],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigurationError, match=name):
        create_app()


def test_a_missing_extra_names_its_install_command(python):
    _, printed = python(
        "import sys; sys.modules['fastapi'] = None; import sayso.server"
    ).communicate()
    assert "pip install '.[server]'" in printed


@one_database
def test_an_outage_is_a_503_that_tells_strangers_nothing(agent, engine, monkeypatch, caplog):
    def fail(*_):
        raise StorageError("The database (db.internal) failed.")

    with monkeypatch.context() as patch:
        patch.setattr(engine.store, "read", fail)
        for path in ("/healthz", "/v1/requests"):
            assert "db.internal" not in refused(agent.get(path), 503, "STORAGE_ERROR")["detail"]
    assert "db.internal" in caplog.text
    ok(agent.get("/healthz"))


@one_database
def test_a_bug_is_a_problem_without_its_text(agent, engine, monkeypatch):
    monkeypatch.setattr(type(engine.operations), "statistics", lambda _: {}["hunter2"])
    assert "hunter2" not in refused(agent.get("/metrics"), 500, "INTERNAL_ERROR")["detail"]


def test_metrics_count_what_is_in_the_database(agent, admin, engine, clock):
    def scrape():
        families = text_string_to_metric_families(agent.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {s.name.removeprefix("sayso_") + s.labels.get("le", ""): s.value for s in samples}

    def strand(tx):
        for lane in ("late", "dead", "failing"):
            outbox.add(tx, "send", "nobody's", lane)
        outbox.postpone(tx, outbox.next_in_lane(tx, "lane:dead", ["nobody's"]), None, "No.")
        outbox.postpone(tx, outbox.next_in_lane(tx, "lane:failing", ["nobody's"]), 9999, "No.")

    assert set(scrape().values()) == {0}
    decided, cancelled, _ = (agent.ask() for _ in range(3))
    engine.store.write(strand)
    clock.advance(1000)
    ok(admin.decide(decided, by="operator"))
    ok(agent.post(f"/v1/requests/{cancelled}/cancel"))
    found = scrape()
    for name in ("requests_pending", "deliveries_failed", "deliveries_retrying"):
        assert found[name] == 1
    assert [found[f"time_to_decide_seconds_bucket{n}"] for n in (900.0, 3600.0)] == [0, 1]
    for name in ("oldest_pending_seconds", "outbox_age_seconds", "time_to_decide_seconds_sum"):
        assert found[name] >= 1000


@one_database
def test_a_tracer_in_the_process_is_not_given_addresses_which_may_hold_tokens(agent, monkeypatch):
    spans = []

    class Tracer(trace.NoOpTracer):
        def start_span(self, name, *args, **options):
            spans.append(options.get("attributes"))
            return super().start_span(name, *args, **options)

    class Provider(trace.TracerProvider):
        def get_tracer(self, *args, **options):
            return Tracer()

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert agent.get("/inbox/link/a-secret-token").status_code >= 400
    assert spans == []


def test_a_policy_is_compiled_before_its_first_use_and_off_the_event_loop(
    server, agent, human, monkeypatch
):
    threads, compile_all = [], Policy.compile

    def watched(policy):
        threads.append(threading.current_thread())
        compile_all(policy)

    operator(human).policy.apply(
        '[[rule]]\nname = "r"\nwhen = "args.n > 1"\naction = "pay"\nthen = "deny"'
    )
    monkeypatch.setattr(versions, "_compiled", {})
    monkeypatch.setattr(Policy, "compile", watched)
    agent.ask(), agent.ask()
    assert len(threads) == 1 and threads[0] is not server._thread


def test_work_that_grows_with_its_input_is_kept_off_the_event_loop(
    server, agent, admin, monkeypatch
):
    threads = {}

    def watch(module, name):
        function = getattr(module, name)

        def watched(*args, **options):
            threads[name] = threading.current_thread()
            return function(*args, **options)

        monkeypatch.setattr(module, name, watched)

    watch(judging, "verdict_on_new"), watch(giving, "checked_terms")
    request_id = agent.ask(action="pay", args={"text": "a" * 9000}, standing=True)
    ok(admin.decide(request_id, by="operator", standing={"any": ["text"]}))
    assert len(threads) == 2 and server._thread not in threads.values()
