"""How a client waits: blocking or async, with a deadline, through outages, until it is stopped.

Logic that waits is written once, as a coroutine that takes a `Mode`. Under `BLOCKING` none of
its awaits ever suspends, so `run_sync` can run it with no event loop, or inside someone else's.

A backend's methods are plain functions. `AWAITING` calls the embedded engine's in a thread. It
calls a remote backend's on the event loop, in a greenlet that is suspended whenever it waits for
the server. Such a call holds no thread, and can be cancelled.
"""

import asyncio
import contextvars
import inspect
import logging
import math
import signal
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from sayso._domain import topics
from sayso._domain.concurrency import staggered
from sayso._domain.errors import ConfigurationError, StorageError
from sayso._store.db import coordination
from sayso._store.db.coordination import Subscription
from sayso._store.db.event_loops import can_suspend, in_greenlet, suspend

if TYPE_CHECKING:
    from sayso._client.backend import Backend


log = logging.getLogger("sayso")

Timeout = float | timedelta | None

_SAFETY_POLL_SECONDS = 10.0
# For changes that wake nobody: a dead process's lease runs out, or a message is not acknowledged.
POLL_SECONDS = 2.0
# A call to the backend gets this long even after the deadline, so that `timeout=0` can read once.
GRACE_SECONDS = 3.0

retries_are_off = ContextVar("sayso_retries_are_off", default=False)

P = ParamSpec("P")
T = TypeVar("T")

# A cancelled task waits this long for its clean-up, which is enough for a server that is up.
_CLEAN_UP_SECONDS = 0.5
_CHECK_CLOSING_SECONDS = 0.25


class Mode:
    """Waits by blocking the calling thread. The subclass `_Awaiting` suspends the task instead."""

    is_async = False

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Make a short blocking call.

        If `function` is a method of something with `is_remote` set, or gets such a thing as an
        argument, it must block on nothing but that backend, and a cancel ends it at once. Any
        other function runs to its end even if the caller is cancelled.
        """
        return function(*args, **kwargs)

    async def wait(self, subscription: Subscription, timeout: float) -> None:
        subscription.wait(timeout)

    async def resolve(self, value: Any) -> Any:
        """What a user's function returned, awaited if it has to be."""
        if not inspect.isawaitable(value):
            return value
        with ThreadPoolExecutor(1) as aside:  # this thread may have a loop of its own running
            context = contextvars.copy_context()
            return aside.submit(context.run, asyncio.run, AWAITING.resolve(value)).result()


class _Awaiting(Mode):
    is_async = True

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(function, *args, **kwargs)
        if _is_remote(work):
            return await in_greenlet(work, contextvars.copy_context())
        return await in_thread(work)

    async def wait(self, subscription: Subscription, timeout: float) -> None:
        await subscription.await_notice(timeout)

    async def resolve(self, value: Any) -> Any:
        return await value if inspect.isawaitable(value) else value


BLOCKING = Mode()
AWAITING: Mode = _Awaiting()


def run_sync(work: Awaitable[T]) -> T:
    """Run a coroutine that was given `BLOCKING`."""
    try:
        next(work.__await__())
    except StopIteration as stop:
        return cast(T, stop.value)
    raise RuntimeError("A blocking call tried to suspend.")


def iterate_sync(items: AsyncGenerator[T, None]) -> Iterator[T]:
    """Run an async generator that was given `BLOCKING`."""
    try:
        while True:
            yield run_sync(anext(items))
    except StopAsyncIteration:
        return
    finally:
        run_sync(items.aclose())


def _is_remote(thing: object) -> bool:
    if isinstance(thing, partial):
        return any(map(_is_remote, (thing.func, *thing.args)))
    return getattr(getattr(thing, "__self__", thing), "is_remote", False) is True


async def in_thread(work: Callable[[], T]) -> T:
    running = asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])  # so that the caller's clean-up comes after it
        running.exception()
        raise


def sleep(seconds: float, closing: threading.Event) -> bool:
    """`closing.wait(seconds)`, without holding up an event loop."""
    if not can_suspend():
        return closing.wait(seconds)
    end = time.monotonic() + seconds
    while not closing.is_set() and (left := end - time.monotonic()) > 0:
        suspend(asyncio.sleep(min(left, _CHECK_CLOSING_SECONDS)))
    return closing.is_set()


def is_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def until_done(work: Future[Any] | asyncio.Future[Any], *, is_clean_up: bool = False) -> None:
    """A cancel ends the wait, not the work. A cancelled task waits only briefly for clean-up."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def notify(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    work.add_done_callback(notify)
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLEAN_UP_SECONDS if is_clean_up and is_cancelled() else None):
            await done.wait()


def without_retries(query: Callable[[], T]) -> T:
    """Make a remote backend try only once, for a caller that handles outages itself."""
    before = retries_are_off.set(True)
    try:
        return query()
    finally:
        retries_are_off.reset(before)


def briefly(clean_up: Callable[[], object]) -> None:
    """Try a clean-up call once, and for only a few seconds."""
    with coordination.time_limit(GRACE_SECONDS):
        without_retries(clean_up)


class Waiter:
    """One wait, with its deadline. `gave_up` is the message of its `TimeoutError`."""

    def __init__(self, backend: "Backend", mode: Mode, timeout: Timeout, gave_up: str = "") -> None:
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        if seconds is not None and (not isinstance(seconds, int | float) or math.isnan(seconds)):
            raise ConfigurationError("timeout must be a number of seconds, a timedelta or None.")
        self._backend, self.is_remote = backend, backend.is_remote
        self.mode = mode
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._gave_up = gave_up

    async def pause(self, subscription: Subscription, at_most: float | None = None) -> None:
        """Raises `TimeoutError` once the deadline has passed."""
        if at_most is None:
            at_most = staggered(_SAFETY_POLL_SECONDS)
        left = at_most if self._deadline is None else self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(self._gave_up)
        if not self._backend.closing.is_set():
            await self.mode.wait(subscription, min(left, at_most))
        if self._backend.closing.is_set():
            raise StorageError(f"Sayso was closed during the wait. {self._gave_up}")

    def limit(self) -> AbstractContextManager[None]:
        """Inside, a database or a server that does not answer is given up at the deadline."""
        left = math.inf if self._deadline is None else self._deadline - time.monotonic()
        return coordination.time_limit(max(left, GRACE_SECONDS))

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        """A short call to the backend. Raises `TimeoutError` if the deadline cut it short."""
        return await self.mode.call(self._call_in_time, function, *args)

    def _call_in_time(self, function: Callable[..., T], *args: Any) -> T:
        with self.limit():
            try:
                return function(*args)
            except StorageError as error:
                if coordination.time_left():
                    raise
                raise TimeoutError(f"{self._gave_up} {error}") from error

    async def read(self, subscription: Subscription, query: Callable[[], T]) -> T:
        """Run `query`, retrying through an outage, since a wait may last days."""
        is_first = True
        while True:
            try:
                return await self.call(without_retries, query)
            except StorageError as error:
                if is_first and not self._backend.closing.is_set():
                    log.warning("%s Still waiting.", error)
                is_first = False
                await self.pause(subscription, 1)

    async def read_once(self, query: Callable[[], T]) -> T:
        """`read`, for a caller that does not know yet which topic to subscribe to."""
        with self._backend.subscribe(topics.SERVING) as subscription:
            return await self.read(subscription, query)


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Make the first SIGINT or SIGTERM call `stop`, unless the program handles it itself."""
    defaults: dict[int, Any] = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: signal.SIG_DFL,
    }
    is_main = threading.current_thread() is threading.main_thread()
    taken = [
        number for number in defaults if is_main and signal.getsignal(number) == defaults[number]
    ]

    def restore() -> None:
        for number in taken:
            signal.signal(number, defaults[number])

    def handle(number: int, frame: object) -> None:
        restore()
        # From a thread, since the interrupted code may hold a lock that `stop` needs.
        threading.Thread(target=stop, daemon=True).start()

    for number in taken:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
