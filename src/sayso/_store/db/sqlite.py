"""SQLite: one writer thread commits callers' work in groups, and another watches for commits."""

import asyncio
import itertools
import logging
import math
import os
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import URL, Connection, NullPool, bindparam, create_engine, event, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from sayso._domain.concurrency import Clock
from sayso._domain.errors import ConfigurationError, StorageError
from sayso._domain.forms.validation import CheckNeeded
from sayso._store import schema
from sayso._store.db import coordination, long_writes
from sayso._store.db.connections import Connections, fork_guard
from sayso._store.db.database import Prepared, Store, Tx, given
from sayso._store.db.event_loops import own_loops
from sayso._store.db.sqlite_jobs import LARGEST_GROUP, Bundles, Function, Group, Job, Outcome
from sayso._store.tables import signals

T = TypeVar("T")

log = logging.getLogger("sayso")

_OLDEST = (3, 35)  # the first with RETURNING
_LOCK_SECONDS = 30
_LOCK_POLL_SECONDS = 0.002
_KEPT_CONNECTIONS = 8
_WATCH_SECONDS = 0.05
_LOOP_SECONDS = 0.01
_KEPT_SIGNALS = 1024
_FAILURES = (DBAPIError, sqlite3.Error, OSError)
_SETTINGS = """
    PRAGMA synchronous=FULL;
    PRAGMA temp_store=MEMORY;  -- or a savepoint's copies of pages spill into a file
    PRAGMA wal_autocheckpoint=4000;  -- a page that many commits change is copied less often
"""
_SIGNAL = Prepared(
    signals.insert().values(given(signals, "origin", "topics")).returning(signals.c.id)
)
_SIGNALS_SINCE = Prepared(
    select(signals).where(signals.c.id > bindparam("last")).order_by(signals.c.id)
)


def _driver_of(connection: Connection) -> sqlite3.Connection:
    return connection.connection.dbapi_connection  # type: ignore[return-value]


def _connections_to(path: Path, timeout: float) -> Connections:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        poolclass=NullPool,
        connect_args={"timeout": timeout, "check_same_thread": False},
    )
    event.listen(engine, "connect", lambda raw, _: raw.executescript(_SETTINGS))
    return Connections(engine, _KEPT_CONNECTIONS)


class SqliteTx(Tx):
    """A statement is only a function call here, so each one runs when it is needed."""

    def __init__(self, store: Store, connection: Connection) -> None:
        super().__init__(store, connection)
        self._run = _driver_of(connection).execute

    def rows(self, prepared: Prepared, /, **values: Any) -> list[Any]:
        compiled = prepared.compiled(self._store)
        return [*map(compiled.row, self._run(compiled.sql, compiled.parameters(values)).fetchall())]

    def defer(self, prepared: Prepared, /, **values: Any) -> None:
        compiled = prepared.compiled(self._store)
        self._run(compiled.sql, compiled.parameters(values))

    def expect(self, prepared: Prepared, /, **values: Any) -> None:
        pass


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[None]:
    driver = _driver_of(connection)
    driver.execute(begin)
    try:
        yield
        driver.commit()
    finally:
        driver.rollback()


@contextmanager
def locked(path: str, timeout: float) -> Iterator[None]:
    """The lock that a process takes to write. A `FileLock` would cost more than the commit."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        deadline = time.monotonic() + timeout
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another process has held {path} for {timeout:g} seconds")
            time.sleep(_LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


class _NotOnEventLoop(BaseException):
    """The function has to start again on the writer. A BaseException, so that it passes through."""


class _ThreadState(threading.local):
    is_reading_on_loop = False
    is_running_job = False
    may_move_to_writer = False
    # While this thread runs a job's function, whose reads and writes join this transaction.
    group: Group | None = None


class SqliteStore(Store):
    dialect = sqlite.dialect(paramstyle="qmark")
    insert = staticmethod(sqlite.insert)

    def __init__(self, url: URL, clock: Clock | None) -> None:
        super().__init__(clock)
        if sqlite3.sqlite_version_info < _OLDEST:
            raise ConfigurationError(
                f"Sayso needs SQLite {_OLDEST[0]}.{_OLDEST[1]} or later, and this Python has "
                f"{sqlite3.sqlite_version}. Use a Python with a newer one, such as uv's or "
                "python.org's, or set SAYSO_DATABASE_URL to a PostgreSQL database."
            )
        path = Path(str(url.database))
        self.description = str(path)
        # Some SQLite releases have a race between processes that write to one WAL.
        self._lock_file = f"{path}.lock"
        self._thread = _ThreadState()
        self._connections = _connections_to(path, _LOCK_SECONDS)
        try:
            with fork_guard:
                last_signal = self._prepare(path)
        except BaseException as error:
            self._connections.dispose()
            if isinstance(error, _FAILURES):
                raise self._failure(error) from error
            raise
        self._impatient = _connections_to(path, 0)
        self._jobs: queue.SimpleQueue[Job | Group | None] = queue.SimpleQueue()
        self._unfinished: set[Future[list[Outcome]]] = set()
        self._accepting = threading.Lock()
        self._is_locked_out = False
        self._bundles = Bundles(self._start_from_loop)
        self._writer = threading.Thread(target=self._write_groups, name="sayso-writer", daemon=True)
        self._watcher = threading.Thread(
            target=self._watch, args=(last_signal,), name="sayso-watcher", daemon=True
        )
        self._writer.start()
        self._watcher.start()

    def _prepare(self, path: Path) -> int:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._lock_file, _LOCK_SECONDS):
            # Closing a descriptor of a file that SQLite has open would drop SQLite's locks.
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            with self._connections.borrowed() as connection:
                current = schema.is_current(connection)
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                if not current:
                    with _transaction(connection, "BEGIN IMMEDIATE"):
                        schema.upgrade(connection)
                return connection.execute(select(func.max(signals.c.id))).scalar() or 0

    def _write(self, work: Callable[[Tx], T], directory: bool) -> T:
        if self._thread.is_reading_on_loop:
            raise _NotOnEventLoop
        if self._thread.group is not None:
            return self._in_savepoint(work)
        future: Future[list[Outcome]] = Future()
        self._enqueue(Job([lambda: self._in_savepoint(work)], future))
        # The deadline limits waiting for another process's lock, but not for our own writes.
        while (left := coordination.time_left()) < math.inf and not future.done():
            wait([future], min(max(left, _WATCH_SECONDS), _LOCK_SECONDS))
            if not coordination.time_left() and self._is_locked_out and future.cancel():
                raise self._failure(TimeoutError(f"another process holds {self._lock_file}"))
        [outcome] = future.result()
        return cast(T, outcome.unwrap())

    def _read(self, work: Callable[[Tx], T]) -> T:
        try:
            if self._thread.group is not None:
                return work(SqliteTx(self, self._thread.group.connection))
            with self._connections.borrowed() as connection, _transaction(connection, "BEGIN"):
                return work(SqliteTx(self, connection))
        except _FAILURES as error:
            raise self._failure(error) from error

    async def run(self, function: Callable[[], T], *, writes: bool = False) -> T:
        """A function that only reads runs on the loop: that costs less than waking a thread.

        One that writes runs whole in a transaction, and its result waits for the commit.
        """
        if not writes:
            self._thread.is_reading_on_loop = True
            try:
                return function()
            except _NotOnEventLoop:
                pass  # it has only read so far, so it can start again on the writer
            finally:
                self._thread.is_reading_on_loop = False
        return await self._bundles.run(function)

    def _enqueue(self, job: Job) -> None:
        if self._thread.is_running_job:
            raise StorageError("A write cannot start another: it would wait for itself.")
        with self._accepting:
            if self._closed.is_set():
                raise StorageError("This Sayso is closed.")
            self._unfinished.add(job.done)
            self._jobs.put(job)

    def _start_from_loop(self, job: Job) -> None:
        """If the file is free, Sayso's own loop starts the job, and the writer finishes it.

        Every statement releases the interpreter lock, and two busy threads lose a sixth of their
        time in passing it to and fro. Waiting for the file, slow work and the commit are left to
        the writer.
        """
        # No job may get ahead of this one, since it would wait for the lock that this one holds.
        with self._accepting, suppress(*_FAILURES):
            is_free = not self._unfinished and not self._closed.is_set()
            if is_free and asyncio.get_running_loop() in own_loops:
                self._run_briefly(group := self._begin([job], self._impatient, 0))
                self._unfinished.add(job.done)
                self._jobs.put(group)
                return
        self._enqueue(job)

    def _run_briefly(self, group: Group) -> None:
        end = time.monotonic() + _LOOP_SECONDS
        for function in group.functions:
            self._thread.may_move_to_writer = True
            outcome = self._outcome(function, group)
            self._thread.may_move_to_writer = False
            if isinstance(outcome.error, _NotOnEventLoop):
                return
            group.outcomes.append(outcome)
            if group.failure or time.monotonic() > end:
                return

    def _run_check(self, needed: CheckNeeded) -> Any:
        if self._thread.may_move_to_writer:
            raise _NotOnEventLoop
        return needed.run()

    def close(self) -> None:
        with self._accepting:
            self._closed.set()
            self._jobs.put(None)
        self._writer.join(_LOCK_SECONDS)
        self._watcher.join(_LOCK_SECONDS)
        self._connections.close()
        self._impatient.close()

    def purge_deleted(self) -> bool:
        try:
            with self._connections.borrowed() as connection, locked(self._lock_file, _LOCK_SECONDS):
                driver, since = _driver_of(connection), time.time()
                try:  # the copy that VACUUM makes may not fit in memory
                    driver.executescript("PRAGMA temp_store=FILE; VACUUM;")
                    is_busy, *_ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                finally:
                    driver.executescript(_SETTINGS)
                    long_writes.extend_leases(
                        SqliteTx(self, connection), since, time.time() - since
                    )
        except _FAILURES as error:
            log.warning("%s", self._failure(error))
            return False
        return not is_busy

    def current_time(self, tx: Tx) -> float:
        return time.time()

    def lock_directory(self, connection: Connection) -> None:
        """SQLite has one writer at a time already."""

    def _write_groups(self) -> None:
        while True:
            jobs, size = [], 0
            while (job := self._jobs.get()) is not None:
                if isinstance(job, Group):  # it never queues behind anything
                    self._finish(job)
                    continue
                jobs.append(job)
                if (size := size + len(job.functions)) >= LARGEST_GROUP or self._jobs.empty():
                    break
            if jobs:
                self._write_group(jobs)
            if job is None:
                return

    def _write_group(self, jobs: list[Job]) -> None:
        self._is_locked_out = True
        try:
            group = self._begin(jobs, self._connections, _LOCK_SECONDS)
        except Exception as error:
            self._fail(jobs, error)
            return
        finally:
            self._is_locked_out = False
        self._finish(group)

    def _begin(self, jobs: list[Job], connections: Connections, timeout: float) -> Group:
        with ExitStack() as transaction:
            connection = transaction.enter_context(connections.borrowed())
            transaction.enter_context(locked(self._lock_file, timeout))
            transaction.enter_context(_transaction(connection, "BEGIN IMMEDIATE"))
            wanted = [job for job in jobs if job.done.set_running_or_notify_cancel()]
            functions = [function for job in wanted for function in job.functions]
            return Group(jobs, connection, transaction.pop_all(), functions)

    def _finish(self, group: Group) -> None:
        try:
            with group.transaction:
                while not group.failure and len(group.outcomes) < len(group.functions):
                    function = group.functions[len(group.outcomes)]
                    group.outcomes.append(self._outcome(function, group))
                if group.failure:
                    raise group.failure
                if group.topics:
                    self._signal(group.connection, group.topics)
        except Exception as error:
            self._fail(group.jobs, error)
        else:
            self.wakeups.wake(group.topics)
            self._report(group.jobs, iter(group.outcomes))

    def _fail(self, jobs: Sequence[Job], error: Exception) -> None:
        self._report(jobs, (Outcome(error=self._failure(error)) for _ in itertools.count()))

    def _report(self, jobs: Sequence[Job], outcomes: Iterator[Outcome]) -> None:
        self._unfinished.difference_update(job.done for job in jobs)
        for job in jobs:
            with suppress(InvalidStateError):  # its caller gave up while the file was locked
                if not job.done.cancelled():
                    job.done.set_result([next(outcomes) for _ in job.functions])

    def _outcome(self, function: Function, group: Group) -> Outcome:
        self._thread.group, self._thread.is_running_job = group, True
        try:
            return Outcome(function())
        except BaseException as error:
            if not _driver_of(group.connection).in_transaction:  # as on a full disk
                group.failure = error
            return Outcome(error=error)
        finally:
            self._thread.group, self._thread.is_running_job = None, False

    def _in_savepoint(self, work: Callable[[Tx], T]) -> T:
        """One caller's failure undoes that caller's work alone, not the whole group's."""
        group, self._thread.group = self._thread.group, None
        assert group is not None
        tx, driver = SqliteTx(self, group.connection), _driver_of(group.connection)
        driver.execute("SAVEPOINT work")
        try:
            result = work(tx)
        except BaseException as error:
            if driver.in_transaction:
                driver.execute("ROLLBACK TO work")
                driver.execute("RELEASE work")
                if isinstance(error, DBAPIError | sqlite3.Error):
                    raise self._failure(error) from error
            raise
        finally:
            self._thread.group = group
        driver.execute("RELEASE work")
        group.topics.update(tx.topics)
        self._thread.may_move_to_writer = False  # starting again would repeat this write
        return result

    def _signal(self, connection: Connection, topics: set[str]) -> None:
        """Store the topics for other processes' watchers."""
        number = SqliteTx(self, connection).value(_SIGNAL, origin=self._origin, topics=list(topics))
        if number % _KEPT_SIGNALS == 0:
            connection.execute(signals.delete().where(signals.c.id < number - _KEPT_SIGNALS))

    def _watch(self, last: int) -> None:
        """Notice other processes' commits. `data_version` costs no read of the file."""
        while not self._closed.is_set():
            try:
                with self._connections.borrowed() as connection:
                    seen, driver = None, _driver_of(connection)
                    while not fork_guard.forks_waiting and not self._closed.wait(_WATCH_SECONDS):
                        version = driver.execute("PRAGMA data_version").fetchall()
                        if version != seen:
                            seen, last = version, self._relay_signals(connection, last)
            except _FAILURES as error:
                log.warning("%s", self._failure(error))
                self._closed.wait(1)

    def _relay_signals(self, connection: Connection, last: int) -> int:
        for row in SqliteTx(self, connection).rows(_SIGNALS_SINCE, last=last):
            if row.id > last + 1:  # some were deleted before this process read them
                self.wakeups.wake_all()
            elif row.origin != self._origin:
                self.wakeups.wake(row.topics)
            last = row.id
        return last
