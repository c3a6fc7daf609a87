import socket
import threading
from contextlib import ExitStack

import pytest

from sayso import StorageError
from sayso._service.engine import Engine
from sayso._store.db.coordination import Subscription
from sayso.server.api import _handlers
from tests.server.api.support import ok, one_database, refused, waiting_polls
from tests.support.waiting import eventually, in_background


@pytest.fixture(autouse=True)
def only_events_wake(monkeypatch):
    monkeypatch.setattr(_handlers, "_SAFETY_POLL_SECONDS", 3600)
    monkeypatch.setattr(_handlers, "MAX_WAIT_SECONDS", 3600)


def subscriptions(server):
    return [notify.__self__ for notify in server.app.state.context.stopping.listeners.copy()]


def poll(server, caller, request_id):
    reply = in_background(caller.read, request_id, wait=3600)
    eventually(lambda: waiting_polls(server))
    return reply


def test_an_answer_in_another_process_wakes_it(server, agent, make_human):
    request_id = agent.ask()
    reply = poll(server, agent, request_id.upper())
    make_human().decide(request_id, "reject", by="operator")
    assert ok(reply.result(20))["status"] == "rejected"


def test_expiry_wakes_it(server, agent, clock):
    reply = poll(server, agent, agent.ask(expires_in=600))
    clock.advance(601)
    assert ok(reply.result(20))["status"] == "expired"


@one_database
def test_it_ends_pending_when_the_time_is_up(agent):
    request_id = agent.ask()
    assert ok(agent.read(request_id, wait=0.01))["status"] == "pending"
    for wait in ("nan", "-1", "soon"):
        assert refused(agent.read(request_id, wait=wait), 422, "INVALID_CALL")["field"] == "wait"


@one_database
def test_a_shutdown_ends_it_with_an_ordinary_reply(server, agent):
    request_id = agent.ask()
    reply = poll(server, agent, request_id)
    server.stop()
    assert ok(reply.result(20))["status"] == "pending"
    server.start()
    assert agent.ids() == [request_id]


@one_database
def test_a_shutdown_needs_no_database_to_end_it(server, agent, engine, monkeypatch):
    def unreachable(work):
        raise StorageError("The database is down.")

    reply = poll(server, agent, agent.ask())
    eventually(lambda: all(one._task for one in subscriptions(server)))
    monkeypatch.setattr(engine.store, "read", unreachable)
    server.stop()
    assert ok(reply.result(20))["status"] == "pending"


@one_database
def test_a_key_revoked_meanwhile_does_not_get_the_answer(server, agent, human, engine):
    request_id = agent.ask()
    reply = poll(server, agent, request_id)
    eventually(lambda: all(one._task for one in subscriptions(server)))
    engine.operations.revoke_key("shop")
    human.decide(request_id, "approve", by="operator")
    refused(reply.result(20), 401, "BAD_KEY")


@one_database
@pytest.mark.parametrize("quorum", [1, 2])
def test_a_key_revoked_just_before_the_read_learns_of_no_approval(
    agent, human, engine, monkeypatch, quorum
):
    request_id, get = agent.ask(to=["ana", "ben"], quorum=quorum), Engine.get

    def overtaken(view, id, agent):
        in_background(engine.operations.revoke_key, "shop").result(20)
        in_background(human.decide, id, "approve", by="ana").result(20)
        return get(view, id, agent)

    monkeypatch.setattr(Engine, "get", overtaken)
    refused(agent.read(request_id, wait=1e-9), 401, "BAD_KEY")


@one_database
def test_polls_that_begin_together_look_again_at_different_times(server, agent, monkeypatch):
    request_id, pauses, await_notice = agent.ask(), [], Subscription.await_notice

    async def noted(self, timeout):
        pauses.append(timeout)
        await await_notice(self, timeout)

    monkeypatch.setattr(Subscription, "await_notice", noted)
    monkeypatch.setattr(_handlers, "_SAFETY_POLL_SECONDS", 1000)
    replies = [in_background(agent.read, request_id, wait=3600) for _ in range(12)]
    eventually(lambda: len(pauses) == len(replies))
    server.stop()
    assert [ok(reply.result(20))["status"] for reply in replies] == ["pending"] * len(replies)
    assert 500 <= min(pauses) < max(pauses) - 50 <= 950


def connections_in_use(store):
    return len(store._connections.in_use)


def test_many_wait_with_no_thread_or_connection_each(server, agent, human, engine):
    request_id, count = agent.ask(), 120
    call = (
        f"GET /v1/requests/{request_id}?wait=3600 HTTP/1.1\r\nHost: sayso\r\n"
        f"Authorization: Bearer {agent.new_key.token}\r\nConnection: close\r\n\r\n"
    )
    threads_before = threading.active_count()
    with ExitStack() as stack:
        address = ("127.0.0.1", server.port)
        callers = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(count)]
        for one in callers:
            one.sendall(call.encode())
        eventually(lambda: waiting_polls(server) == count, 60)
        eventually(lambda: connections_in_use(engine.store) <= 1)
        assert threading.active_count() - threads_before < count / 2
        human.decide(request_id, "approve", by="operator")
        for one in callers:
            assert b'"status":"approved"' in stack.enter_context(one.makefile("rb")).read()
