"""The fake's clock, and the one lock that guards its state."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

# A predicate may watch things outside the fake, and those notify nobody.
RECHECK_SECONDS = 0.02


class Clock:
    """Unix time that never steps back and that a test can push forward."""

    def __init__(self) -> None:
        self._origin = time.time() - time.monotonic()

    def now(self) -> float:
        return self._origin + time.monotonic()

    def advance(self, seconds: float) -> None:
        self._origin += seconds


class Monitor:
    """A re-entrant lock whose waiters wake on every change."""

    def __init__(self) -> None:
        self.lock = threading.Condition()
        self._changes = 0

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            finally:
                self._changes += 1
                self.lock.notify_all()

    def wait_until(
        self, probe: Callable[[], T | None], timeout: float, complaint: Callable[[], str]
    ) -> T:
        """Return the probe's first truthy result, or raise AssertionError with the complaint."""
        deadline = time.monotonic() + timeout
        while True:
            changes = self._changes
            # Probed without the lock: it may wait on a thread that is calling the server.
            if result := probe():
                return result
            remaining = deadline - time.monotonic()
            with self.lock:
                if remaining <= 0:
                    raise AssertionError(f"After {timeout:g} s, {complaint()}")
                if changes == self._changes:
                    self.lock.wait(min(remaining, RECHECK_SECONDS))
