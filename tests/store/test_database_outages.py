"""A database that restarts, goes silent or stays locked."""

import asyncio
import threading
import time
from contextlib import suppress

import httpx2
import pytest
from sqlalchemy import make_url, text, update

from sayso import ApprovalExpired, AsyncSayso, OutcomeUnknown, Sayso, StorageError
from sayso._client.gate import execution
from sayso._service import engine
from sayso._service.admin import operations
from sayso._store import kv, open_store, tables
from sayso._store.db import coordination
from sayso._store.db import postgres as postgres_store
from sayso._store.db.leases import DatabaseLeases
from sayso._store.db.sqlite import locked
from sayso.langgraph import Runner
from sayso.langgraph._checkpointers import _on_postgres
from tests.langgraph.graphs import THREAD, asks, graph_of
from tests.support.postgres import Postgres
from tests.support.proxy import Proxy
from tests.support.recorder import store_of
from tests.support.server import RunningServer, run_on_own_loop
from tests.support.waiting import eventually, in_background, pending

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def proxy(postgres, database_url, monkeypatch):
    """Only a caller's deadline ends a wait, unless the test shortens the limit on silence."""
    monkeypatch.setattr(postgres_store, "SILENCE_SECONDS", 3600)
    with Proxy(postgres.port) as proxy:
        proxy.url = database_url.replace(f":{postgres.port}/", f":{proxy.port}/")
        yield proxy


@pytest.fixture
def far(proxy):
    """A started client behind the proxy. Only the test uses its connections."""
    human = Sayso(database_url=f"{proxy.url}?connect_timeout=3600", channels=[])
    human._core.ready_backend()._renewer.close()
    yield human
    proxy.__exit__()
    human.close()


@pytest.fixture
def hasty(monkeypatch):
    def shorten():
        for name in ("waiting.GRACE_SECONDS", "core.GRACE_SECONDS"):
            monkeypatch.setattr(f"sayso._client.{name}", 0.2)
        monkeypatch.setattr(coordination, "_PATIENCE_SECONDS", 0.2)
        monkeypatch.setattr(engine, "_FLUSH_SECONDS", 0.2)

    return shorten


@on_postgresql
def test_every_timeout_holds_while_the_database_says_nothing(far, proxy, hasty):
    request = far.submit("Go?")
    gated = far.needs_approval(lambda: None, action="pay", timeout=0.1)
    runner = Runner(graph_of({"ask": asks("A?")}), far, plain="confirm")
    awaiting = AsyncSayso()
    awaiting._core = far._core
    hasty()
    proxy.silence(new_ones_too=True)
    calls = [
        (TimeoutError, lambda: far.wait(request.id, timeout=0.1)),
        (TimeoutError, lambda: asyncio.run(awaiting.wait(request.id, timeout=0.1))),
        (TimeoutError, lambda: far.ask("Go?", timeout=0.1)),
        (TimeoutError, lambda: far.result(request.id, timeout=0.1)),
        (TimeoutError, lambda: runner.invoke({}, THREAD, timeout=0.1)),
        (StorageError, gated),
        (type(None), lambda: list(far.messages(timeout=0.1))),
    ]
    for expected, running in [(expected, in_background(call)) for expected, call in calls]:
        assert isinstance(running.exception(40), expected)
    in_background(far.close).result(40)


@on_postgresql
def test_a_silent_connection_is_replaced_and_its_write_is_made_once(proxy, monkeypatch):
    def count(tx):
        kv.put(tx, "writes", (kv.get(tx, "writes") or 0) + 1)

    store = open_store(proxy.url)
    monkeypatch.setattr(postgres_store, "SILENCE_SECONDS", 2)
    proxy.silence()
    store.write(count)
    assert store.read(lambda tx: kv.get(tx, "writes")) == 1
    store.close()


@on_postgresql
def test_the_servers_loop_goes_on_while_a_silent_connection_is_replaced(proxy, monkeypatch):
    def count(tx):
        kv.put(tx, "writes", (kv.get(tx, "writes") or 0) + 1)

    async def meanwhile():
        write = asyncio.create_task(store.run(lambda: store.write(count), writes=True))
        await asyncio.to_thread(eventually, lambda: store._connections.in_use)
        assert not write.done()
        await write

    store = open_store(proxy.url)
    monkeypatch.setattr(postgres_store, "SILENCE_SECONDS", 2)
    proxy.silence()
    run_on_own_loop(meanwhile())
    assert store.read(lambda tx: kv.get(tx, "writes")) == 1
    store.close()


@on_postgresql
def test_a_silent_listener_is_replaced(proxy, store, monkeypatch):
    monkeypatch.setattr(postgres_store, "_SECONDS_BETWEEN_PINGS", 0.5)
    monkeypatch.setattr(postgres_store, "_PING_SECONDS", 1)
    listening = open_store(proxy.url)
    subscription = listening.wakeups.subscribe("topic")
    eventually(lambda: store.write(lambda tx: tx.wake("topic")) or subscription._notified.is_set())
    proxy.silence()
    time.sleep(0.2)  # for notices that were on their way
    subscription.wait(0)
    store.write(lambda tx: tx.wake("topic"))
    eventually(subscription._notified.is_set)
    listening.close()


@on_postgresql
def test_a_served_graphs_checkpointer_replaces_a_silent_connection(proxy, monkeypatch):
    monkeypatch.setattr(postgres_store, "_PING_SECONDS", 1)
    with _on_postgres(make_url(proxy.url)) as saver:
        graph = graph_of({"ask": asks("A?")}, checkpointer=saver)
        graph.invoke({}, THREAD)
        proxy.silence()
        assert in_background(graph.get_state, THREAD).result(40).next == ("ask",)


@on_postgresql
def test_a_lease_is_renewed_on_a_new_connection(proxy, hasty):
    renewing = coordination.LeaseRenewer(DatabaseLeases(store := open_store(proxy.url)))
    lease = renewing.lease("job")
    assert lease.acquire()
    first = lease.good_until
    hasty()
    proxy.silence()
    eventually(lambda: lease.good_until > first)
    renewing.close()
    store.close()


@on_postgresql
def test_the_health_check_answers(far, proxy, monkeypatch):
    with RunningServer(far) as server:
        monkeypatch.setattr(operations, "_HEALTH_SECONDS", 0.2)
        proxy.silence(new_ones_too=True)
        assert httpx2.get(f"{server.url}/healthz", timeout=40).status_code == 503
        proxy.__exit__()


@on_postgresql
def test_connections_have_keepalives_unless_the_url_says_otherwise(database_url):
    store = open_store(f"{database_url}?keepalives_idle=77")
    given = store.read(lambda tx: tx.connection.connection.driver_connection.info.get_parameters())
    store.close()
    assert (given["keepalives_idle"], given["tcp_user_timeout"]) == ("77", "25000")


@on_postgresql
def test_slow_work_is_not_taken_for_silence(store, monkeypatch):
    def sleep(tx):
        return tx.execute(text("SELECT 1 FROM pg_sleep(0.6)")).scalar()

    monkeypatch.setattr(postgres_store, "SILENCE_SECONDS", 0.1)
    with pytest.raises(StorageError, match="no answer"):
        store.read(sleep)
    with coordination.slow_work():
        assert store.read(sleep) == 1


@on_sqlite
def test_a_timeout_holds_while_another_process_has_the_file(human, hasty, monkeypatch):
    monkeypatch.setattr("sayso._store.db.sqlite._LOCK_SECONDS", 3600)
    gated = human.needs_approval(lambda: None, action="pay", timeout=1)
    calling = in_background(gated)
    pending(human)
    hasty()
    with locked(store_of(human)._lock_file, 30):
        assert isinstance(
            in_background(human.ask, "Late?", timeout=0.1).exception(30), TimeoutError
        )
        assert isinstance(calling.exception(30), ApprovalExpired)
    human.submit("Next?")
    assert "Late?" not in [request.question for request in human.list()]


def test_a_result_that_arrives_during_a_restart_is_kept(caplog):
    began, is_down = threading.Event(), threading.Event()
    with Postgres.started() as server, Sayso(database_url=server.url("postgres")) as human:

        @human.needs_approval(defer=True)
        def refund():
            began.set()
            is_down.wait(30)
            return "receipt"

        human.decide((call := refund()).id, "approve", by="operator")
        assert began.wait(30)
        server.stop()
        is_down.set()
        eventually(lambda: "could not be stored" in caplog.text)
        server.start()
        assert human.result(call, timeout=30) == "receipt"


def test_in_a_long_outage_the_caller_gets_its_result_and_it_is_stored_later(human, monkeypatch):
    def fail(*args):
        raise StorageError("It is down.")

    pay = human.needs_approval(lambda: "receipt", action="pay", auto_approve=True, key="k")
    monkeypatch.setattr(execution, "_PATIENCE_SECONDS", 0)
    with monkeypatch.context() as outage:
        outage.setattr(human._core.backend(), "report_call", fail)
        assert pay() == "receipt"
    assert pay() == "receipt"


def test_a_lease_that_ran_out_in_an_outage_is_no_sign_of_death(make_human):
    worker, watcher, began, go_on = make_human(), make_human(), threading.Event(), threading.Event()

    @worker.needs_approval(auto_approve=True, key="k")
    def pay():
        began.set()
        go_on.wait(30)

    worker._core.backend()._renewer.close()
    paying = in_background(pay)
    assert began.wait(30)
    [request], store = watcher.list(), store_of(watcher)
    store.write(lambda tx: tx.execute(update(tables.leases).values(expires_at=0)))
    with suppress(StorageError):
        store.read(lambda tx: tx.execute(text("SELECT no_such_column")))
    assert watcher._core.backend().call(request.id, None).status == "running"
    store.failed_at -= coordination.LEASE_SECONDS
    with pytest.raises(OutcomeUnknown):
        watcher.result(request.id)
    go_on.set()
    paying.result(30)
