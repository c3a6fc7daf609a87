"""The threads that empty the outbox: one finds lanes with work due, and a few work them.

Timers have a thread to themselves, so that a channel's outage delays no escalation.
They all start at once, since Python lets no thread start while it runs exit handlers.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sayso._domain import topics
from sayso._domain.errors import StorageError
from sayso._service.jobs import Jobs
from sayso._store import outbox
from sayso._store.database import Store, Tx
from sayso._store.leases import Keeper

log = logging.getLogger("sayso")

_WORKERS = 8
_JOBS_PER_TURN = 20
_SAFETY_POLL_SECONDS = 5.0
_CATCH_UP_SECONDS = 3.0


@dataclass
class _Crew:
    """The threads that work some queues. `busy` has the lanes handed to them."""

    queues: list[str]
    size: int
    busy: set[str] = field(default_factory=set)
    lanes: queue.SimpleQueue[str | None] = field(default_factory=queue.SimpleQueue)


class Dispatcher:
    def __init__(self, store: Store, keeper: Keeper, jobs: Jobs) -> None:
        self._store = store
        self._keeper = keeper
        self._jobs = jobs
        self._stopped = threading.Event()
        self._bell = store.wakeups.subscribe(topics.OUTBOX)
        self._sendable = [name for name in jobs.queues if name != outbox.TIMERS]
        self._crews = [_Crew([outbox.TIMERS], 1)]
        if self._sendable:
            self._crews.append(_Crew(self._sendable, _WORKERS))
        targets: list[Callable[[], None]] = [self._find_work]
        targets += [partial(self._work, crew) for crew in self._crews for _ in range(crew.size)]
        self._threads = [
            threading.Thread(target=target, name="sayso-outbox", daemon=True) for target in targets
        ]
        for thread in self._threads:
            thread.start()
        if store.clock is not None:
            store.clock.before_change(self._catch_up)

    def close(self, patience: float) -> None:
        """Send what is due, for `patience` seconds at most. The rest stays in the outbox."""
        deadline = time.monotonic() + patience
        self._wait_for(
            lambda tx: outbox.unsent(tx, self._sendable, deadline - time.monotonic()), deadline
        )
        self._stopped.set()
        self._bell.ring()
        for crew in self._crews:
            for _ in range(crew.size):
                crew.lanes.put(None)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0.05))

    def _catch_up(self) -> None:
        """Otherwise a test's request could expire before its scripted person has seen it."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        self._wait_for(lambda tx: outbox.unsent(tx, self._jobs.queues, 0), deadline)

    def _wait_for(self, jobs_left: Callable[[Tx], int], deadline: float) -> None:
        try:
            while time.monotonic() < deadline and not self._stopped.is_set():
                if not self._store.read(jobs_left):
                    return
                time.sleep(0.01)
        except StorageError as error:
            log.warning("%s", error)

    def _find_work(self) -> None:
        with self._bell:
            while not self._stopped.is_set():
                try:
                    lanes, pause = self._store.read(self._survey)
                except StorageError as error:
                    lanes, pause = [], self._report(error)
                for crew, lane in lanes:
                    if lane not in crew.busy and len(crew.busy) < 2 * crew.size:
                        crew.busy.add(lane)
                        crew.lanes.put(lane)
                self._bell.wait(pause)

    def _survey(self, tx: Tx) -> tuple[list[tuple[_Crew, str]], float]:
        due = [
            (crew, lane, taken)
            for crew in self._crews
            for lane, taken in outbox.due_lanes(tx, crew.queues, limit=4 * crew.size)
        ]
        waits = [outbox.seconds_to_next(tx, self._jobs.queues), *(taken for *_, taken in due)]
        pause = min([_SAFETY_POLL_SECONDS, *(wait + 0.001 for wait in waits if wait)])
        return [(crew, lane) for crew, lane, taken in due if not taken], pause

    def _work(self, crew: _Crew) -> None:
        while (lane := crew.lanes.get()) is not None:
            lease, rest = self._keeper.lease(lane), 0.0
            try:
                turns = _JOBS_PER_TURN if not self._stopped.is_set() and lease.acquire() else 0
                while turns and lease.held and not rest and not self._stopped.is_set():
                    job = self._next(lane)
                    if job is None:
                        break
                    rest, turns = self._jobs.run(job), turns - 1
            except StorageError as error:
                self._stopped.wait(self._report(error))
            finally:
                lease.release(topics.OUTBOX, pause=rest)
                crew.busy.discard(lane)
                self._bell.ring()

    def _next(self, lane: str) -> outbox.Job | None:
        return self._store.read(lambda tx: outbox.next_in_lane(tx, lane, self._jobs.queues))

    def _report(self, error: StorageError) -> float:
        if not self._stopped.is_set():
            log.warning("%s Trying again.", error)
        return 1.0
