"""HTTP calls to the server, with retries through its outages."""

import asyncio
import itertools
import json
import re
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Mapping
from concurrent import futures
from concurrent.futures import Future
from contextlib import aclosing, suppress
from contextvars import Context
from datetime import datetime
from typing import Any, TypeVar, get_args, get_origin
from urllib.parse import quote, unquote, urlencode

import httpx2

from sayso._client import waiting
from sayso._client.routes import FORMS, PATH_FIELD, Route, fields_of, write_fields
from sayso._client.waiting import retries_are_off
from sayso._domain import errors, jsondata
from sayso._domain.admin import STREAM_SECONDS
from sayso._domain.concurrency import backoff, staggered
from sayso._domain.content.attachments import File
from sayso._domain.errors import ConfigurationError, SaysoError, StorageError
from sayso._domain.people import check_name
from sayso._domain.urls import is_local, is_root
from sayso._store.db import coordination
from sayso._store.db.event_loops import can_suspend, in_greenlet, suspend

T = TypeVar("T")

PATIENCE_SECONDS = 60.0

_CLEAN_UP_RETRIES = 20  # which take about a minute
_CLOSE_SECONDS = 3.0
_STREAM_TIMEOUT = httpx2.Timeout(STREAM_SECONDS + 15, connect=5, pool=None)
_REPLY_SECONDS, _CONNECT_SECONDS, _SHORTEST_SECONDS = 30.0, 5.0, 0.1
_UNLIMITED = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)
_ERRORS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, SaysoError) and "code" in vars(kind)
}


def retry_delay(failures: int) -> float:
    return staggered(backoff(failures, 0.1, 5.0))


class _Unavailable(Exception):
    """`may_have_run` is False only if the server certainly did nothing."""

    def __init__(self, reason: str, *, may_have_run: bool, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.may_have_run, self.retry_after = may_have_run, retry_after


class Connection:
    def __init__(self, server_url: str, api_key: str, closing: threading.Event) -> None:
        self.url = server_url.strip().rstrip("/").removesuffix("/v1")
        if not is_root(self.url):
            raise ConfigurationError(
                "SAYSO_SERVER_URL must look like https://sayso.example.com or "
                "http://127.0.0.1:8787. The key goes in SAYSO_API_KEY."
            )
        api_key = api_key.strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise ConfigurationError("SAYSO_API_KEY has characters that no key has. Copy it again.")
        settings: dict[str, Any] = {
            "base_url": self.url,
            "headers": {"authorization": f"Bearer {api_key}"},
            "limits": _UNLIMITED,
            "trust_env": not is_local(self.url),
        }
        self._http = httpx2.Client(**settings)
        self.background = Background(settings, closing)
        self._closing = closing
        self._has_connected = False

    def close(self) -> None:
        self.background.close()
        self._http.close()

    def call(self, route: Route, /, *args: Any, **kwargs: Any) -> Any:
        """A route that is not idempotent is sent again only if it certainly had no effect."""
        request = http_request(route, *args, **kwargs)
        give_up_at = time.monotonic() + (0 if retries_are_off.get() else PATIENCE_SECONDS)
        for failures in itertools.count(1):
            try:
                return self._attempt(route, request)
            except _Unavailable as failure:
                problem = f"The server at {self.url} is unavailable: {failure}."
                if failure.may_have_run and not route.idempotent:
                    raise StorageError(f"{problem} It may have got this call; check.") from None
                delay = max(retry_delay(failures), failure.retry_after)
            if time.monotonic() + delay > give_up_at:
                break
            if (
                waiting.sleep(coordination.time_left(delay), self._closing)
                or not coordination.time_left()
            ):
                break
        raise StorageError(problem)

    def _attempt(self, route: Route, request: Mapping[str, Any]) -> Any:
        if self._http.is_closed:
            raise StorageError("Sayso has been closed.")
        seconds = max(coordination.time_left(_REPLY_SECONDS), _SHORTEST_SECONDS)
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS), pool=None)
        send = self.background.request if can_suspend() else self._http.request
        try:
            response = send(**request, timeout=timeout)
        except httpx2.HTTPError as error:
            reason = str(error) or type(error).__name__
            if not self._has_connected:
                raise ConfigurationError(
                    f"Nothing answers at {self.url}: {reason}. Check SAYSO_SERVER_URL, and that "
                    "`sayso serve` is running."
                ) from None
            never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise _Unavailable(reason, may_have_run=not never_sent) from None
        if route.gives_file and (file := _file_in(response)) is not None:
            return file
        try:
            data = None if response.status_code == 204 else response.json()
        except ValueError:
            raise self._refusal(response, {}) from None
        # The first call asks who the key is. Any other reply to it is not from Sayso.
        if response.is_success and (self._has_connected or "role" in _as_object(data)):
            self._has_connected = True
            return _result(route, response.status_code, data)
        raise self._refusal(response, _as_object(data))

    def _refusal(self, response: httpx2.Response, problem: dict[str, Any]) -> Exception:
        status = response.status_code
        if status == 429 or status >= 500:
            wait = response.headers.get("retry-after", "")
            retry_after = float(wait) if wait.isdecimal() else 0
            return _Unavailable(
                f"HTTP {status}", may_have_run=status != 429, retry_after=retry_after
            )
        if (kind := _ERRORS.get(str(problem.get("code")))) is not None:
            error = kind(problem.get("detail"))
            if hasattr(error, "field"):
                error.field = problem.get("field")
            return error
        if status == 413:
            return errors.TooLarge(f"A proxy in front of {self.url} refused the call as too large.")
        if self._has_connected and problem.get("code") != "NO_SUCH_ROUTE":
            # While the server is down, a proxy in front of it may answer with any status.
            return _Unavailable(f"HTTP {status}", may_have_run=False)
        return ConfigurationError(
            f"{self.url} is not the address of a Sayso server of this release: it answered HTTP "
            f"{status}. Check SAYSO_SERVER_URL, with its scheme and any path prefix, and upgrade "
            "the server if it is older than this client."
        )


def http_request(route: Route, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """httpx's arguments for a call of the route's method."""
    arguments = route.signature.bind(None, *args, **kwargs).arguments
    fields = write_fields(route.function, arguments)
    url = PATH_FIELD.sub(lambda place: _path_segment(place, fields.pop(place[1])), route.path)
    if route.has_body:
        body = json.dumps(fields, default=_as_json, separators=(",", ":"))
        return {"method": route.method, "url": url, "content": body}
    content = {"content": fields.pop("data")} if route.takes_file else {}
    given = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in fields.items()
        if value is not None
    }
    for name, value in given.items():  # an empty list would vanish, and so mean "not given"
        is_list = isinstance(value, Collection) and not isinstance(value, str)
        if is_list and not fields_of(route.function)[name].is_list:
            raise ConfigurationError(f"{name} must be text, not a {type(value).__name__}.")
    query = urlencode(given, doseq=True, errors="replace")
    return {"method": route.method, "url": f"{url}?{query}" if query else url} | content


def _path_segment(place: re.Match[str], value: object) -> str:
    """Whatever the value is, the call must reach its own route."""
    if place[2]:
        check_name(value, f"The {place[1]}")
        text = str(value)
    else:  # no id is empty or has a slash, so the server says that there is no such thing
        text = str(value).replace("/", "%2F") or " "
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def _as_json(value: Any) -> Any:
    if (form := FORMS.get(type(value))) is not None:
        return write_fields(form.read, form.write(value))
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Collection) else jsondata.dump(value)


def _file_in(response: httpx2.Response) -> File | None:
    """None unless the reply has the bytes whose digest its address ends with."""
    _, is_named, name = response.headers.get("content-disposition", "").partition("UTF-8''")
    file = File(unquote(name), response.content) if response.is_success and is_named else None
    return file if file and response.url.path.lower().endswith(file.sha256) else None


def _as_object(data: Any) -> dict[str, Any]:
    return data if isinstance(data, dict) else {}


def _result(route: Route, status: int, data: Any) -> Any:
    """A reply that does not fit the route is an outage, such as a proxy's maintenance page."""
    kind = route.signature.return_annotation
    if (status == 204) == (kind is None):
        with suppress(ValueError, KeyError, TypeError):
            if get_origin(kind) is list:
                return [jsondata.load(get_args(kind)[0], item) for item in data["items"]]
            return jsondata.load(kind, data)
    raise _Unavailable(f"HTTP {status} with a reply that is not Sayso's", may_have_run=True)


class Background:
    """An event loop in a thread of its own, started on first use, for streams and async calls.

    Async callers thus share one pool of connections however many loops a program runs, and
    clean-up outlives the caller's loop.
    """

    def __init__(self, settings: Mapping[str, Any], closing: threading.Event) -> None:
        self._settings, self._closing = settings, closing
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._stop = asyncio.Event()
        # Writes whose caller was cancelled before the reply came.
        self._abandoned: set[Future[Any]] = set()
        self._clean_ups: dict[Future[Any], tuple[Callable[[], object], float]] = {}

    def submit(self, work: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        with self._lock:
            if self._closing.is_set():
                raise StorageError("Sayso has been closed.")
            if self._loop is None:
                self._loop = loop = asyncio.new_event_loop()
                threading.Thread(
                    target=self._run, args=[loop], name="sayso-http", daemon=True
                ).start()
            return asyncio.run_coroutine_threadsafe(work(), self._loop)

    def close(self) -> None:
        """Call it once `closing` is set. The thread ends when the calls under way have."""
        with self._lock:
            if self._loop is not None:
                self._loop.call_soon_threadsafe(self._stop.set)
                self._loop = None

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        # Streams have their own pool, since httpx goes through all of a pool for each call.
        self._calls = httpx2.AsyncClient(**self._settings)
        self.streams = httpx2.AsyncClient(**self._settings, timeout=_STREAM_TIMEOUT)
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(self._until_stopped())

    async def _until_stopped(self) -> None:
        async with aclosing(self._calls), aclosing(self.streams):
            await self._stop.wait()
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(others)

    def request(self, method: str, url: str, **options: Any) -> httpx2.Response:
        """Make an HTTP call for a caller that can be suspended."""

        async def send() -> httpx2.Response:
            try:
                return await self._calls.request(method, url, **options)
            except RuntimeError as error:  # asyncio looks up no host once Python is exiting
                raise httpx2.TransportError(str(error)) from None

        reply = self.submit(send)
        try:
            suspend(waiting.until_done(reply))
        except asyncio.CancelledError:
            if method != "GET":
                self._abandoned.add(reply)
                reply.add_done_callback(self._abandoned.discard)
            raise
        return reply.result()

    def clean_up(self, work: Callable[[], T], patience: float) -> T | None:
        """See `Backend.clean_up`."""
        if not can_suspend() or self._closing.is_set():
            return work()
        is_cancelled = waiting.is_cancelled()

        def after_cancel() -> T:
            # Otherwise a slow submit could reach the server after the cancel that undoes it.
            for write in self._abandoned.copy():
                suspend(waiting.until_done(write))
            for failures in range(1, _CLEAN_UP_RETRIES):
                with suppress(StorageError):
                    return work()
                if waiting.sleep(retry_delay(failures), self._closing):
                    break
            return work()

        # In an empty context, so that the caller's deadline does not end it.
        done = self.submit(lambda: in_greenlet(after_cancel if is_cancelled else work, Context()))
        self._clean_ups[done] = work, patience
        done.add_done_callback(self._clean_ups.pop)
        suspend(waiting.until_done(done, is_clean_up=True))
        return done.result() if done.done() else None

    def finish_clean_ups(self) -> None:
        """Repeat unfinished clean-up with blocking calls, which also work while Python exits."""
        started, unfinished = time.monotonic(), self._clean_ups.copy().values()
        if unfinished:
            futures.wait(self._abandoned.copy(), _CLOSE_SECONDS)
        for work, patience in unfinished:
            with (
                suppress(SaysoError),
                coordination.time_limit(started + patience - time.monotonic()),
            ):
                work()
