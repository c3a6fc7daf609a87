"""Moving time, so that a test need not wait for an expiry."""

from collections.abc import Callable
from datetime import timedelta


class Clock:
    """Real time plus all that was skipped. Pass it as `Sayso(clock=...)`."""

    def __init__(self) -> None:
        self._offset = 0.0
        self._before: list[Callable[[], None]] = []
        self._callbacks: list[Callable[[], None]] = []

    def advance(self, by: float | timedelta) -> None:
        """Let what is due be sent, then skip ahead. Timers then fire in the background."""
        seconds = by.total_seconds() if isinstance(by, timedelta) else by
        if not seconds >= 0:
            raise ValueError("A clock can only be moved forward.")
        for callback in self._before:
            callback()
        self._offset += seconds
        for callback in self._callbacks:
            callback()

    def _before_change(self, callback: Callable[[], None]) -> None:
        self._before.append(callback)

    def _on_change(self, callback: Callable[[], None]) -> None:
        self._callbacks.append(callback)
