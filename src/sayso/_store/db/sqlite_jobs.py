"""The work that SQLite's writer thread is given, and how an event loop passes it on."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import Connection

from sayso._domain.errors import StorageError

T = TypeVar("T")
Function = Callable[[], Any]

LARGEST_GROUP = 64


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Any = None
    error: BaseException | None = None

    def unwrap(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result


class Job(NamedTuple):
    """`done` gets an outcome for each function, after the commit."""

    functions: Sequence[Function]
    done: Future[list[Outcome]]


@dataclass
class Group:
    """Jobs that share an open transaction, which closing `transaction` commits.

    `outcomes` are those of the first `functions`, and `topics` are to be woken after the commit.
    """

    jobs: Sequence[Job]
    connection: Connection
    transaction: ExitStack
    functions: list[Function]
    outcomes: list[Outcome] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    failure: BaseException | None = None  # what has ended the transaction early


_Bundle = list[tuple[Function, asyncio.Future[Outcome]]]


class Bundles:
    """Makes jobs of an event loop's functions, many at a time.

    Waking another thread, and being woken by it, costs as much as a small write. So a loop has one
    bundle with the writer at a time, and gathers the next meanwhile.
    """

    def __init__(self, start: Callable[[Job], None]) -> None:
        self._start = start
        self._waiting: dict[asyncio.AbstractEventLoop, _Bundle] = {}

    async def run(self, function: Callable[[], T]) -> T:
        """If this is cancelled, the function still runs, unless the loop ends first."""
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            loop.call_soon(self._send_next, loop)
        self._waiting[loop].append((function, outcome := loop.create_future()))
        return cast(T, (await outcome).unwrap())

    def _send_next(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting.pop(loop)
        if not waiting:
            return
        bundle, self._waiting[loop] = waiting[:LARGEST_GROUP], waiting[LARGEST_GROUP:]
        job = Job([function for function, _ in bundle], Future())
        job.done.add_done_callback(partial(self._send_back, loop, bundle))
        try:
            self._start(job)
        except StorageError as error:
            self._hand_out(loop, bundle, [Outcome(error=error)] * len(bundle))

    def _send_back(
        self, loop: asyncio.AbstractEventLoop, bundle: _Bundle, done: Future[list[Outcome]]
    ) -> None:
        try:
            loop.call_soon_threadsafe(self._hand_out, loop, bundle, done.result())
        except RuntimeError:  # the loop has closed
            del self._waiting[loop]

    def _hand_out(
        self, loop: asyncio.AbstractEventLoop, bundle: _Bundle, outcomes: Sequence[Outcome]
    ) -> None:
        for (_, future), outcome in zip(bundle, outcomes, strict=True):
            if not future.cancelled():
                future.set_result(outcome)
        loop.call_soon(self._send_next, loop)
