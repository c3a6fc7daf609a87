"""What all routes share: JSON bodies, errors as RFC 9457 problem details, and the `Context`.

A body's limits on size and depth are enforced before it is parsed.
"""

import asyncio
import json
import logging
import math
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import accumulate
from typing import Any, NoReturn, cast

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from sayso._client.core import Core
from sayso._client.routes import MAX_BODY_BYTES
from sayso._client.workers import Stopper
from sayso._domain import errors, jsondata
from sayso._domain.limits import MAX_DEPTH
from sayso._domain.text import shorten
from sayso._service.engine import Engine

_MAX_BODY_DEPTH = MAX_DEPTH + 12  # a value at its own limit still has to fit in its envelope
# The closing quote is optional, so that no text is scanned twice.
_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


async def read_json(request: Request) -> Any:
    """None for an empty body. The content type is not checked: `curl -d` sends a wrong one."""
    try:
        text = (await read_body(request)).decode("utf-8-sig")
    except UnicodeError:
        raise errors.InvalidCall("The body is not UTF-8 text.") from None
    if not text.strip():
        return None
    _check_depth(text)
    try:
        return json.loads(
            text,
            object_pairs_hook=_object,
            parse_constant=_refuse_constant,
            parse_float=jsondata.exact_float,
        )
    except jsondata.Inexact as number:
        raise errors.InvalidCall(
            f"The body holds {shorten(str(number), 60)}, which a float cannot carry exactly. "
            "Round it to 15 digits, or send it as text."
        ) from None
    except json.JSONDecodeError as error:
        raise errors.InvalidCall(f"The body is not JSON: {error}.") from None
    except ValueError:
        raise errors.InvalidCall("The body holds a number with thousands of digits.") from None


def json_response(
    data: Any,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    media_type: str = "application/json",
) -> Response:
    """`data` may hold dataclasses. The text is ASCII, since UTF-8 has no lone surrogates."""
    text = jsondata.encode(data)
    safe = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    return Response(f"{text}\n", status, {**safe, **(headers or {})}, media_type)


async def read_body(request: Request, max_bytes: int = MAX_BODY_BYTES) -> bytearray:
    """The body is cached in the scope, since some servers share `request.state` between calls."""
    if "sayso.body" in request.scope:
        return cast(bytearray, request.scope["sayso.body"])
    refusal = f"The body is larger than {max_bytes // 1024**2} MB."
    announced = request.headers.get("content-length", "")
    if announced.isdecimal() and float(announced) > max_bytes:
        raise errors.TooLarge(refusal)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise errors.TooLarge(refusal)
    except ClientDisconnect:
        raise errors.InvalidCall("The body was cut short.") from None
    request.scope["sayso.body"] = body
    return body


def _check_depth(text: str) -> None:
    if text.count("[") + text.count("{") <= _MAX_BODY_DEPTH:
        return
    steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    if any(depth > _MAX_BODY_DEPTH for depth in accumulate(steps)):
        raise errors.InvalidCall(
            f"The body holds a value nested more than {MAX_DEPTH} levels deep."
        )


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated name is refused, since parsers disagree on which of its values counts."""
    if len(found := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise errors.InvalidCall(f"The body has {shorten(name, 60)!r} twice in one object.")
    return found


def _refuse_constant(name: str) -> NoReturn:
    raise errors.InvalidCall(f"The body holds {name}, which JSON has no number for.")


log = logging.getLogger("sayso")

MEDIA_TYPE = "application/problem+json"

# Any other error of Sayso's is a 422.
_STATUSES: dict[type, int] = {
    errors.BadKey: 401,
    errors.NotAllowed: 403,
    errors.NotFound: 404,
    errors.KeyConflict: 409,
    errors.AlreadyDecided: 409,
    errors.StaleRequest: 409,
    errors.ThreadBusy: 409,
    errors.LeaseLost: 409,
    errors.TooLarge: 413,
    errors.RateLimited: 429,
}


@dataclass
class Problem:
    """RFC 9457 problem details. `code` is stable, and `field` names the input at fault."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    field: str | None


def status_of(error: errors.SaysoError) -> int:
    if isinstance(error.__context__, jsondata.Oversized):
        return 413
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 422)


def new_application(**options: Any) -> FastAPI:
    return FastAPI(
        redirect_slashes=False,  # behind a TLS proxy, the redirect could send a key to plain HTTP
        # FastAPI would give every address to the process's tracer, and a link's holds its token.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        **options,
    )


def add_error_handlers(app: FastAPI) -> None:
    app.exception_handler(errors.SaysoError)(_refused)
    app.exception_handler(errors.StorageError)(_unavailable)
    app.exception_handler(HTTPException)(_no_route)
    app.exception_handler(Exception)(_crashed)


def problem(
    status: int,
    code: str,
    detail: str,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem("about:blank", HTTPStatus(status).phrase, status, code, detail, field)
    return json_response(body, status, headers, MEDIA_TYPE)


async def _refused(request: Request, error: errors.SaysoError) -> Response:
    headers = {}
    if isinstance(error, errors.BadKey):
        headers["www-authenticate"] = "Bearer"
    elif isinstance(error, errors.RateLimited):
        headers["retry-after"] = str(math.ceil(error.retry_after))
    return problem(status_of(error), error.code, str(error), getattr(error, "field", None), headers)


async def _unavailable(request: Request, error: errors.StorageError) -> Response:
    """The reason is only logged, since it names the database and the caller may be a stranger."""
    log.warning("%s", error)
    detail = "The server cannot use its database just now; its log says why. Try again."
    return problem(503, error.code, detail, headers={"retry-after": "1"})


async def _no_route(request: Request, error: HTTPException) -> Response:
    """Not `NOT_FOUND`: a wrong address must not look like a request that is gone."""
    detail = f"There is no {request.method} route here. /openapi.json describes the routes."
    return problem(error.status_code, "NO_SUCH_ROUTE", detail, headers=error.headers)


async def _crashed(request: Request, error: Exception) -> Response:
    """The ASGI server logs the error."""
    return problem(500, "INTERNAL_ERROR", "The server failed; its log says why.")


class RateLimit:
    """A token bucket for each key, with one second's calls. Each process counts by itself."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._burst = max(per_second, 1)
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def spend(self, key_id: str) -> None:
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.get(key_id, (self._burst, now))
            left = min(left + (now - then) * self._rate, self._burst)
            if left < 1:
                raise errors.RateLimited(
                    f"This key may make {self._rate:g} calls a second. Slow down, or raise "
                    "SAYSO_RATE_LIMIT on the server.",
                    (1 - left) / self._rate,
                )
            self._buckets[key_id] = (left - 1, now)


@dataclass(frozen=True)
class Context:
    """What the routes of one application share."""

    core: Core
    rate_limit: RateLimit
    # A server waits for open calls before it stops, so long polls have to be told to end.
    stopping: Stopper = field(default_factory=Stopper)
    # By the hash of its token, the engine of each API key that was valid when it was last used.
    acting_for: dict[int, Engine] = field(default_factory=dict)

    def start(self) -> Engine:
        """Blocks. A mounted application gets no start-up event, so its first call starts it."""
        engine = self.core.backend()
        if not isinstance(engine, Engine):
            raise errors.ConfigurationError(
                "create_app takes a Sayso on a database, not one on a server."
            )
        return engine

    def engine(self) -> Engine:
        """`start` for a route. Wrong settings give a 503, since the caller is not at fault."""
        try:
            return self.start()
        except errors.ConfigurationError as error:
            raise errors.StorageError(f"Sayso cannot start. {error}") from None

    async def started(self) -> Engine:
        """`engine` for the event loop. Only the first call has to leave the loop."""
        running = self.core.running()
        if isinstance(running, Engine):
            return running
        return await run_in_threadpool(self.engine)

    def is_stopping(self, engine: Engine) -> bool:
        return self.stopping.is_set() or engine.closing.is_set()


@contextmanager
def watching_for_hang_up(request: Request) -> Iterator[asyncio.Task[None]]:
    """A task that is done once the caller has gone. Read the body first, since this discards it."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task = asyncio.create_task(watch())
    try:
        yield task
    finally:
        task.cancel()


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context
