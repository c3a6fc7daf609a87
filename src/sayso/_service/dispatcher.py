"""The threads that empty the outbox: one finds lanes with work due, and a few work them.

They all start at once, since Python lets no thread start while it runs exit handlers.
"""

import logging
import queue
import threading
import time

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


class Dispatcher:
    def __init__(self, store: Store, keeper: Keeper, jobs: Jobs) -> None:
        self._store = store
        self._keeper = keeper
        self._jobs = jobs
        self._stopped = threading.Event()
        self._busy: set[str] = set()
        self._lanes: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._bell = store.wakeups.subscribe(topics.OUTBOX)
        workers = _WORKERS if len(jobs.queues) > 1 else 1
        self._threads = [
            threading.Thread(target=target, name="sayso-outbox", daemon=True)
            for target in (self._find_work, *[self._work] * workers)
        ]
        for thread in self._threads:
            thread.start()

    def close(self, patience: float) -> None:
        """Send what is due, for `patience` seconds at most. The rest stays in the outbox."""
        deadline = time.monotonic() + patience
        sendable = [name for name in self._jobs.queues if name != outbox.TIMERS]
        try:
            while (left := deadline - time.monotonic()) > 0 and self._store.read(
                lambda tx: outbox.unsent(tx, sendable, within=left)
            ):
                time.sleep(0.01)
        except StorageError as error:
            log.warning("%s", error)
        self._stopped.set()
        self._bell.ring()
        for _ in self._threads:
            self._lanes.put(None)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0.05))

    def _find_work(self) -> None:
        with self._bell:
            while not self._stopped.is_set():
                try:
                    lanes, pause = self._store.read(self._survey)
                except StorageError as error:
                    lanes, pause = [], self._report(error)
                for lane in lanes:
                    if lane not in self._busy and len(self._busy) < 2 * _WORKERS:
                        self._busy.add(lane)
                        self._lanes.put(lane)
                self._bell.wait(pause)

    def _survey(self, tx: Tx) -> tuple[list[str], float]:
        due = outbox.due_lanes(tx, self._jobs.queues, limit=4 * _WORKERS)
        waits = [outbox.seconds_to_next(tx, self._jobs.queues), *(taken for _, taken in due)]
        pause = min([_SAFETY_POLL_SECONDS, *(wait + 0.001 for wait in waits if wait)])
        return [lane for lane, taken in due if not taken], pause

    def _work(self) -> None:
        while (lane := self._lanes.get()) is not None:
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
                self._busy.discard(lane)
                self._bell.ring()

    def _next(self, lane: str) -> outbox.Job | None:
        return self._store.read(lambda tx: outbox.next_in_lane(tx, lane, self._jobs.queues))

    def _report(self, error: StorageError) -> float:
        if not self._stopped.is_set():
            log.warning("%s Trying again.", error)
        return 1.0
