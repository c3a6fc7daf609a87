"""Sharing the sending threads, which all channels use, with a service that may hang."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sayso.channels._protocol import SendFailed

_AT_ONCE = 3
_WAIT_SECONDS = 0.25


class Turns:
    def __init__(self) -> None:
        self._free = threading.BoundedSemaphore(_AT_ONCE)

    @contextmanager
    def take(self) -> Iterator[None]:
        """If none comes free, the job goes back to the outbox, and that counts as no attempt."""
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise SendFailed("Other messages are being sent.", retry_after=4 * _WAIT_SECONDS)
        try:
            yield
        finally:
            self._free.release()
