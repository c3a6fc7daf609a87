"""The routes that need their own handler. A call that waits holds no thread and no connection."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from sayso._domain import topics
from sayso._domain.admin import STREAM_SECONDS
from sayso._domain.concurrency import staggered
from sayso._domain.errors import InvalidAnswer, InvalidCall, SaysoError
from sayso._domain.requests.submission import check_option_names
from sayso._domain.text import fold
from sayso.server._http import context_of, read_body, watching_for_hang_up
from sayso.server.api._endpoints import MAX_WAIT_SECONDS, ApiCall, refuse_unknown
from sayso.server.api._exports import export
from sayso.server.api._openapi import EVENT_STREAM

T = TypeVar("T")

_SAFETY_POLL_SECONDS = 20.0
# Nothing announces that a message's time to be acknowledged is up.
_MESSAGE_POLL_SECONDS = 3.0
_SLOW_TO_CHECK = {"schema", "args_schema", "editable"}  # these have a JSON Schema checked or made
# Judging a request by the policy takes time in proportion to its size, so large ones get a thread.
_MOST_BYTES_ON_LOOP = 8 * 1024


async def in_thread(call: ApiCall) -> Response:
    """For every route that is not in `HANDLERS`."""

    def work() -> Response:
        operation = call.operation()
        return call.reply(operation, operation())

    return await run_in_threadpool(work)


async def _page_or_export(call: ApiCall) -> Response:
    return await (export if "format" in call.url_fields else in_thread)(call)


async def _quick_write(call: ApiCall) -> Response:
    """`Store.run` spares a short write the hand-over to a thread of the pool."""
    operation = call.operation()
    return call.reply(operation, await call.engine.store.run(operation.in_database, writes=True))


async def _submit(call: ApiCall) -> Response:
    # An unknown option or a missing question is an `InvalidQuestion`, as it is in Python.
    check_option_names(call.body, call.endpoint.body.type)
    call.body.setdefault("question", None)
    if len(await read_body(call.request)) > _MOST_BYTES_ON_LOOP:
        return await in_thread(call)
    if _SLOW_TO_CHECK.isdisjoint(call.body):
        return await _quick_write(call)
    operation = await run_in_threadpool(call.operation)
    return call.reply(operation, await call.engine.store.run(operation.in_database, writes=True))


async def _decide(call: ApiCall) -> Response:
    body = call.body
    if "answer" not in body:
        refuse_unknown(body, call.endpoint.body.fields, "field")
        raise InvalidAnswer("Give `answer`: 'approve', 'reject' or 'respond'.")
    has_value = any(body.get(name) is not None for name in ("args", "value", "standing"))
    if has_value or fold(str(body["answer"])) == "respond":
        return await in_thread(call)  # checking these can take too long for `Store.run`
    return await _quick_write(call)


async def _open_call(call: ApiCall) -> Response:
    """A call and its request share one id and one key, which may be given in either place."""
    if isinstance(request := call.body.get("request"), dict):
        for name in ("id", "key"):
            if request.get(name) is not None and call.body.get(name) not in (None, request[name]):
                raise InvalidCall(f"The call and its `request` have different {name}s.", name)
    return await in_thread(call)


async def _get_request(call: ApiCall) -> Response:
    get, topic = call.operation(), topics.request(fold(call.url_fields["id"]))
    found = await _long_poll(
        call, topic, get.in_database, lambda one: one.decision is not None, _wait(call)
    )
    return call.reply(get, found)


async def _receive_messages(call: ApiCall) -> Response:
    take, topic = call.operation(), topics.messages(call.engine.agent)
    deadline = time.monotonic() + _wait(call)

    def receive() -> Any:
        # A message handed to a caller who has gone would be out of reach until its time is up.
        found = [] if hung_up.done() else take()
        call.caller.check()  # what was taken may be newer than the check before
        return found

    def is_over(found: Any) -> bool:
        return bool(found) or hung_up.done()

    with watching_for_hang_up(call.request) as hung_up:
        while True:
            seconds = min(deadline - time.monotonic(), _MESSAGE_POLL_SECONDS)
            found = await _long_poll(call, topic, receive, is_over, seconds)
            is_stopping = context_of(call.request).is_stopping(call.engine)
            if is_over(found) or is_stopping or time.monotonic() >= deadline:
                return call.reply(take, found)


async def _follow_events(call: ApiCall) -> Response:
    engine, context = call.engine, context_of(call.request)
    names = await run_in_threadpool(call.operation())

    async def events() -> AsyncIterator[bytes]:
        end = time.monotonic() + STREAM_SECONDS
        # The client opens an ended stream again, and is told the reason then.
        with (
            engine.subscribe(*names) as subscription,
            context.stopping.calling(subscription.notify),
            suppress(SaysoError),
        ):
            while not context.is_stopping(engine) and time.monotonic() < end:
                await engine.store.run(call.caller.check)
                yield b"data: read\n\n"
                await subscription.await_notice(end - time.monotonic())

    unbuffered = {"cache-control": "no-store", "x-accel-buffering": "no"}
    return StreamingResponse(events(), headers=unbuffered, media_type=EVENT_STREAM)


async def _long_poll(
    call: ApiCall, topic: str, read: Callable[[], T], is_ready: Callable[[T], bool], seconds: float
) -> T:
    """What `read` gives once it is ready, the time is up or the server stops."""
    engine, context = call.engine, context_of(call.request)
    deadline = time.monotonic() + seconds

    with engine.subscribe(topic) as subscription, context.stopping.calling(subscription.notify):
        found = await engine.store.run(read)
        while not is_ready(found) and (left := deadline - time.monotonic()) > 0:
            if not context.is_stopping(engine):
                await subscription.await_notice(min(left, staggered(_SAFETY_POLL_SECONDS)))
            if context.is_stopping(engine):
                break
            found = await engine.store.run(read)
        return found


def _wait(call: ApiCall) -> float:
    return float(min(call.url_fields.get("wait", 0), MAX_WAIT_SECONDS))


HANDLERS: dict[str, Callable[[ApiCall], Awaitable[Response]]] = {
    "submit": _submit,
    "get_request": _get_request,
    "decide": _decide,
    "cancel": _quick_write,
    "open_call": _open_call,
    "receive_messages": _receive_messages,
    "follow_events": _follow_events,
    "list_audit_events": _page_or_export,
    "list_decisions": _page_or_export,
}
