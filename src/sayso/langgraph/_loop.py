"""An event loop in a thread of its own, so that no graph can hold up the HTTP server's."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import TypeVar

T = TypeVar("T")

# Blocking nodes share these with Sayso's own calls, which a few slow nodes must not starve.
_THREADS = 1024


class Loop:
    def __init__(self, on_failure: Callable[[BaseException], None]) -> None:
        """`on_failure` hears of a task that calls `sys.exit()`, or a context that collapses."""
        self._loop, self._on_failure = asyncio.new_event_loop(), on_failure
        self._loop.set_default_executor(ThreadPoolExecutor(_THREADS, "sayso-node"))
        self._thread = threading.Thread(target=self._turn, name="sayso-graphs", daemon=True)
        self._thread.start()

    def _turn(self) -> None:
        while True:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt) as error:
                self._on_failure(error)
            else:
                self._loop.close()
                return

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def start(self, work: Awaitable[T]) -> Future[T]:
        async def awaited() -> T:
            return await work

        return asyncio.run_coroutine_threadsafe(awaited(), self._loop)

    def run(self, work: Awaitable[T]) -> T:
        return self.start(work).result()

    @contextmanager
    def entered(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        """One task enters and leaves it, as task groups and cancel scopes require."""
        value: Future[T] = Future()
        leave: Future[None] = Future()

        async def hold() -> None:
            try:
                async with manager as inside:
                    value.set_result(inside)
                    await asyncio.wrap_future(leave)
            except BaseException as error:
                if not value.done():
                    value.set_exception(error)
                elif leave.cancelled() or not leave.done():  # what it runs has failed
                    self._on_failure(error)
                else:
                    raise

        holding = self.start(hold())
        inside = value.result()
        try:
            yield inside
        finally:
            if not leave.done():
                leave.set_result(None)
            holding.result()
