"""The hook through which tests move time."""

from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    @property
    def _offset(self) -> float:
        """Seconds to add to the database's time."""

    def _before_change(self, callback: Callable[[], None]) -> None: ...

    def _on_change(self, callback: Callable[[], None]) -> None: ...
