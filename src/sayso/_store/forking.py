"""Keeping a fork from copying the store's threads in the middle of their work."""

import os
import threading
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet

_PATIENCE_SECONDS = 30


class _Pool(Protocol):
    def dispose(self) -> None: ...


class _ForkGate:
    """Makes a fork wait until no other thread is using a database, and empties `pools` for it.

    A lock that such a thread held would stay locked in the child. And SQLite keeps its record of
    file locks in memory. A child inherits the record but not the locks, so the parent could
    delete the WAL that the child is still committing to.
    """

    def __init__(self) -> None:
        self.pools: WeakSet[_Pool] = WeakSet()
        self.reset()

    def reset(self) -> None:
        self.forks_waiting = 0
        self._users: list[int] = []  # a thread is here once for each passage that it is in
        self._changed = threading.Condition()

    def passage(self) -> "_ForkGate":
        return self

    def __enter__(self) -> None:
        me = threading.get_ident()
        with self._changed:
            while self.forks_waiting and me not in self._users:
                self._changed.wait()
            self._users.append(me)

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            with suppress(ValueError):  # in a child, of a passage that its parent began
                self._users.remove(threading.get_ident())
            if self.forks_waiting:
                self._changed.notify_all()

    def shut(self) -> None:
        me = threading.get_ident()
        self._changed.acquire()
        self.forks_waiting += 1
        self._changed.wait_for(lambda: set(self._users) <= {me}, _PATIENCE_SECONDS)
        for pool in list(self.pools):
            pool.dispose()

    def reopen(self) -> None:
        self.forks_waiting -= 1
        self._changed.notify_all()
        self._changed.release()


gate = _ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gate.shut, after_in_parent=gate.reopen, after_in_child=gate.reset)
