"""Keeping connections open between transactions, and closing them before a fork."""

import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any
from weakref import WeakSet

from sqlalchemy import Connection, Engine

from sayso._domain.concurrency import LATE_IMPORTS
from sayso._store.db.event_loops import off_loop

_FORK_WAIT_SECONDS = 30


class Connections:
    """A pool of open connections. Checking one out of SQLAlchemy's costs more than a query."""

    def __init__(self, engine: Engine, most_idle: int) -> None:
        self.in_use: set[Connection] = set()
        self._idle: deque[Connection] = deque()
        self._engine, self._most_idle = engine, most_idle
        with fork_guard:
            fork_guard.pools.add(self)

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        """Another thread may be the one to give it back."""
        user = fork_guard.enter()
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = off_loop(self._engine.connect)
            self.in_use.add(connection)
            try:
                yield connection
            finally:
                self.in_use.remove(connection)
                if connection.invalidated:
                    connection.close()
                else:
                    self._idle.append(connection)
                    self.dispose(keep=self._most_idle)
        finally:
            fork_guard.leave(user)

    def dispose(self, keep: int = 0) -> None:
        """Close the idle connections, except for the `keep` that were used last."""
        with suppress(IndexError):
            while len(self._idle) > keep:
                self._idle.popleft().close()

    def close(self) -> None:
        """One that is in use is closed when it comes back."""
        self._most_idle = 0
        with fork_guard:
            self.dispose()


class _ForkGuard:
    """Threads enter it to use a database. A fork waits for them, and disposes of `pools`.

    A lock that such a thread held would stay locked in the child. And SQLite keeps its record of
    file locks in memory. A child inherits the record but not the locks, so the parent could
    delete the WAL that the child is still committing to.
    """

    def __init__(self) -> None:
        self.pools: WeakSet[Any] = WeakSet()
        self.reset()

    def reset(self) -> None:
        self.forks_waiting = 0
        self._users: list[int] = []  # a thread is here once for each time that it has entered
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        self.enter()

    def __exit__(self, *exception: object) -> None:
        self.leave(threading.get_ident())

    def enter(self) -> int:
        me = threading.get_ident()
        with self._changed:
            while self.forks_waiting and me not in self._users:
                self._changed.wait()
            self._users.append(me)
        return me

    def leave(self, user: int) -> None:
        with self._changed:
            with suppress(ValueError):  # in a child, if it was the parent that entered
                self._users.remove(user)
            if self.forks_waiting:
                self._changed.notify_all()

    def before_fork(self) -> None:
        me = threading.get_ident()
        _finish_imports()
        self._changed.acquire()
        self.forks_waiting += 1
        self._changed.wait_for(lambda: set(self._users) <= {me}, _FORK_WAIT_SECONDS)
        for pool in list(self.pools):
            pool.dispose()

    def after_fork(self) -> None:
        self.forks_waiting -= 1
        self._changed.notify_all()
        self._changed.release()


def _finish_imports() -> None:
    """A module that a thread is importing would stay locked, and half built, in the child."""
    me = threading.current_thread()
    ours = [t.ident for t in threading.enumerate() if t.name.startswith("sayso-") and t is not me]
    if not ours:
        return
    for name in LATE_IMPORTS:  # so that no thread begins one between the check and the fork
        with suppress(ImportError):
            import_module(name)
    deadline = time.monotonic() + _FORK_WAIT_SECONDS
    while any(map(_is_importing, ours)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _is_importing(thread: int | None) -> bool:
    top = sys._current_frames().get(thread or 0)
    stack = traceback.walk_stack(top) if top else ()
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in stack)


fork_guard = _ForkGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_guard.before_fork,
        after_in_parent=fork_guard.after_fork,
        after_in_child=fork_guard.reset,
    )
