"""Keeping a fork from copying the store's threads in the middle of their work."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from sqlalchemy import Engine

_PATIENCE_SECONDS = 30


class _ForkGate:
    """Makes a fork wait until no other thread is using a database, and closes `engines` for it.

    A lock that such a thread held would stay locked in the child. And SQLite keeps its record of
    file locks in memory. A child inherits the record but not the locks, so the parent could
    delete the WAL that the child is still committing to.
    """

    def __init__(self) -> None:
        self.engines: WeakSet[Engine] = WeakSet()
        self.reset()

    def reset(self) -> None:
        self.forks_waiting = 0
        self._users: Counter[int] = Counter()
        self._changed = threading.Condition()

    @contextmanager
    def passage(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self.forks_waiting or me in self._users)
            self._users[me] += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= Counter([me])
                self._changed.notify_all()

    def shut(self) -> None:
        me = threading.get_ident()
        self._changed.acquire()
        self.forks_waiting += 1
        self._changed.wait_for(lambda: self._users.keys() <= {me}, _PATIENCE_SECONDS)
        for engine in list(self.engines):
            engine.dispose()

    def reopen(self) -> None:
        self.forks_waiting -= 1
        self._changed.notify_all()
        self._changed.release()


gate = _ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gate.shut, after_in_parent=gate.reopen, after_in_child=gate.reset)
