"""SQLite: one writer thread that commits callers' work in groups."""

import logging
import os
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, delete, event, func, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError

from sayso._domain.clock import Clock
from sayso._domain.errors import ConfigurationError, StorageError
from sayso._store import schema
from sayso._store.database import Store, Tx
from sayso._store.forking import gate
from sayso._store.tables import signals

T = TypeVar("T")
_Job = tuple[Callable[[Tx], Any], Future[Any]]

log = logging.getLogger("sayso")

_LOCK_SECONDS = 30
_LARGEST_GROUP = 64
_WATCH_SECONDS = 0.05
_KEPT_SIGNALS = 1024
_FAILURES = (DBAPIError, sqlite3.Error, OSError)


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


class SqliteStore(Store):
    def __init__(self, url: URL, clock: Clock | None) -> None:
        super().__init__(clock)
        if url.database in (None, "", ":memory:") or url.host:
            raise ConfigurationError(
                "SQLite needs a file, as in sqlite:///relative.db or sqlite:////absolute.db. "
                "For tests, sayso.testing.sandbox() makes a temporary one."
            )
        path = Path(str(url.database)).expanduser().resolve()
        self.description = str(path)
        # Some SQLite releases have a race between processes that write to one WAL.
        self._file_lock = FileLock(f"{path}.lock", timeout=_LOCK_SECONDS, mode=0o600)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            max_overflow=-1,
            connect_args={"timeout": _LOCK_SECONDS},
        )
        event.listen(self._engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=FULL"))
        try:
            with gate.passage():
                gate.engines.add(self._engine)
                last_signal = self._prepare(path)
        except BaseException as error:
            self._engine.dispose()
            if isinstance(error, _FAILURES):
                raise self._failure(error) from error
            raise
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._accepting = threading.Lock()
        self._writer = threading.Thread(target=self._write_groups, name="sayso-writer", daemon=True)
        self._watcher = threading.Thread(
            target=self._watch, args=(last_signal,), name="sayso-watcher", daemon=True
        )
        self._writer.start()
        self._watcher.start()

    def _prepare(self, path: Path) -> int:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._file_lock.acquire(poll_interval=0.005):
            # Closing a descriptor of a file that SQLite has open would drop SQLite's locks.
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            with self._engine.connect() as connection:
                current = schema.is_current(connection)
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                if not current:
                    with _transaction(connection, "BEGIN IMMEDIATE"):
                        schema.upgrade(connection)
                return connection.execute(select(func.max(signals.c.id))).scalar() or 0

    def write(self, work: Callable[[Tx], T], *, directory: bool = False) -> T:
        future: Future[T] = Future()
        with self._accepting:
            if self._closed.is_set():
                raise StorageError("This Sayso is closed.")
            if threading.current_thread() is self._writer:
                raise StorageError("A validator cannot write to Sayso while it checks an answer.")
            self._jobs.put((work, future))
        return future.result()

    def read(self, work: Callable[[Tx], T]) -> T:
        try:
            with (
                gate.passage(),
                self._engine.connect() as connection,
                _transaction(connection, "BEGIN"),
            ):
                return work(Tx(self, connection))
        except _FAILURES as error:
            raise self._failure(error) from error

    def close(self) -> None:
        with self._accepting:
            self._closed.set()
            self._jobs.put(None)
        self._writer.join(_LOCK_SECONDS)
        self._watcher.join(_LOCK_SECONDS)
        with gate.passage():
            self._engine.dispose()

    def current_time(self, connection: Connection) -> float:
        return time.time()

    def insert(self, table: Table) -> Any:
        return insert(table)

    def lock_directory(self, connection: Connection) -> None:
        """SQLite has one writer at a time already."""

    def _write_groups(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while len(taken) < _LARGEST_GROUP and not self._jobs.empty():
                taken.append(self._jobs.get())
            group = [job for job in taken if job is not None]
            try:
                self._commit(group)
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(self._failure(error))
            if None in taken:
                return

    def _commit(self, group: list[_Job]) -> None:
        if not group:
            return
        topics: set[str] = set()
        with (
            gate.passage(),
            self._file_lock.acquire(poll_interval=0.002),
            self._engine.connect() as connection,
            _transaction(connection, "BEGIN IMMEDIATE"),
        ):
            outcomes = [self._attempt(work, connection, topics) for work, _ in group]
            if topics:
                self._signal(connection, topics)
        for (_, future), (result, error) in zip(group, outcomes, strict=True):
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)
        self.wakeups.wake(topics)

    def _attempt(
        self, work: Callable[[Tx], Any], connection: Connection, topics: set[str]
    ) -> tuple[Any, BaseException | None]:
        """One caller's failure undoes that caller's work alone."""
        tx, driver = Tx(self, connection), _driver(connection)
        driver.execute("SAVEPOINT work")
        try:
            result = work(tx)
        except BaseException as error:
            if not driver.in_transaction:  # a full disk ends the whole transaction
                raise
            driver.execute("ROLLBACK TO work")
            driver.execute("RELEASE work")
            return None, self._failure(error) if isinstance(error, DBAPIError) else error
        driver.execute("RELEASE work")
        topics.update(tx.topics)
        return result, None

    def _signal(self, connection: Connection, topics: set[str]) -> None:
        row = {"origin": self._origin, "topics": list(topics)}
        number = connection.execute(signals.insert(), row).lastrowid
        if number % _KEPT_SIGNALS == 0:
            connection.execute(delete(signals).where(signals.c.id < number - _KEPT_SIGNALS))

    def _watch(self, last: int) -> None:
        """Notice other processes' commits. `data_version` costs no read of the file."""
        while not self._closed.is_set():
            try:
                with gate.passage(), self._engine.connect() as connection:
                    seen, driver = None, _driver(connection)
                    while not gate.forks_waiting and not self._closed.wait(_WATCH_SECONDS):
                        version = driver.execute("PRAGMA data_version").fetchall()
                        if version != seen:
                            seen, last = version, self._relay_signals(connection, last)
            except _FAILURES as error:
                log.warning("%s", self._failure(error))
                self._closed.wait(1)

    def _relay_signals(self, connection: Connection, last: int) -> int:
        query = select(signals).where(signals.c.id > last).order_by(signals.c.id)
        for row in connection.execute(query).all():
            if row.id > last + 1:
                self.wakeups.wake_all()
            elif row.origin != self._origin:
                self.wakeups.wake(row.topics)
            last = row.id
        return last


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[None]:
    driver = _driver(connection)
    driver.execute(begin)
    try:
        yield
        driver.commit()
    finally:
        driver.rollback()
