"""PostgreSQL: row locks for writes, the server's clock, and LISTEN/NOTIFY for wake-ups."""

import asyncio
import contextvars
import logging
import math
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import psycopg
from psycopg.waiting import wait_async
from sqlalchemy import (
    URL,
    Connection,
    Double,
    NullPool,
    Text,
    bindparam,
    cast,
    create_engine,
    event,
    extract,
    func,
    select,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import DBAPIError

from sayso._domain.concurrency import Clock
from sayso._domain.errors import StorageError
from sayso._store import schema
from sayso._store.db import coordination
from sayso._store.db.connections import Connections, fork_guard
from sayso._store.db.database import Prepared, Store, Tx
from sayso._store.db.event_loops import can_suspend, in_greenlet, off_loop, own_loops, suspend
from sayso._store.db.postgres_tx import PostgresTx

T = TypeVar("T")

log = logging.getLogger("sayso")

_CHANNEL = "sayso"
_ATTEMPTS = 5
_CONNECTIONS = 16
_CALLS_ON_LOOP = 12  # fewer, so that a busy loop leaves some connections to threads
_POOL_SECONDS = 30.0
_SECONDS_BETWEEN_PINGS = 5.0
_TOPICS_PER_NOTICE = 100  # a payload holds 8,000 bytes
# A serialization failure, a deadlock, and a unique key that was taken after it had been looked for.
_CONFLICTS = ("40001", "40P01", "23505")
_MIGRATION_LOCK = 0x5A750001
_DIRECTORY_LOCK = 0x5A750002
_NOW = Prepared(select(cast(extract("epoch", func.clock_timestamp()), Double)))
# The timeout frees the locks of a process that froze in the middle of a transaction.
_LOCK = (
    "SELECT pg_advisory_xact_lock{mode}({lock}), "
    "set_config('idle_in_transaction_session_timeout', '10s', true)"
)
_SHARE_DIRECTORY = _LOCK.format(mode="_shared", lock=_DIRECTORY_LOCK)
_TAKE_DIRECTORY = _LOCK.format(mode="", lock=_DIRECTORY_LOCK)
_NOTIFY = Prepared(select(func.pg_notify(_CHANNEL, bindparam("payload", type_=Text))))

# How long the server may take to answer. It outlasts a wait for the locks of a frozen process.
SILENCE_SECONDS = 20.0
_SLOW_WORK_SECONDS = 3600.0
_PING_SECONDS = 4.0
_CHECK_DEADLINE_SECONDS = 0.25

# The URL can override these. With them, the operating system notices a host that has gone.
DEFAULTS = {
    "connect_timeout": "10",
    "keepalives": "1",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}


class _DirectoryInUse(Exception):
    """The transaction has to start again, with the directory's lock."""


class PostgresStore(Store):
    dialect = postgresql.psycopg.dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
    insert = staticmethod(postgresql.insert)

    def __init__(self, url: URL, clock: Clock | None) -> None:
        super().__init__(clock)
        self.description = f"PostgreSQL {url.database or ''} on {url.host or 'this host'}"
        url = url.set(drivername="postgresql+psycopg")
        self._engine = create_engine(
            url.set(query={**DEFAULTS, **url.query}),
            hide_parameters=True,
            poolclass=NullPool,
            # If psycopg prepared statements too, it would drop all of ours at each rollback.
            connect_args={"prepare_threshold": None},
        )
        event.listen(self._engine, "do_connect", lambda _, __, ___, settings: connect(**settings))
        self._connections = Connections(self._engine, _CONNECTIONS)
        self._free = threading.Semaphore(_CONNECTIONS)
        self._threads = ThreadPoolExecutor(_CONNECTIONS, "sayso-call")
        self._turns = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()
        try:
            with self._connections.borrowed() as connection, coordination.slow_work():
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                schema.upgrade(connection)
                connection.commit()
        except BaseException as error:
            self._connections.close()
            if isinstance(error, DBAPIError):
                raise self._failure(error) from None
            raise
        threading.Thread(target=self._listen, name="sayso-listener", daemon=True).start()

    def _write(self, work: Callable[[Tx], T], directory: bool) -> T:
        def locked(tx: PostgresTx) -> T:
            tx.begin(_TAKE_DIRECTORY if directory else _SHARE_DIRECTORY)
            result = work(tx)
            topics = sorted(tx.topics)
            for start in range(0, len(topics), _TOPICS_PER_NOTICE):
                payload = " ".join([self._origin, *topics[start : start + _TOPICS_PER_NOTICE]])
                tx.defer(_NOTIFY, payload=payload)
            return result

        try:
            return self._read(locked)
        except _DirectoryInUse:
            return self._write(work, directory=True)

    def _read(self, work: Callable[[PostgresTx], T]) -> T:
        if not self._free.acquire(blocking=False) and not off_loop(
            lambda: self._free.acquire(timeout=coordination.time_left(_POOL_SECONDS))
        ):
            raise self._failure(TimeoutError(f"all {_CONNECTIONS} connections are busy"))
        try:
            return self._transact(work)
        finally:
            self._free.release()

    def _transact(self, work: Callable[[PostgresTx], T]) -> T:
        attempts_left = _ATTEMPTS
        while not self._closed.is_set():
            tx = None
            attempts_left -= 1
            try:
                with self._connections.borrowed() as lent, (tx := PostgresTx(self, lent, _NOW)):
                    result = work(tx)
            except (DBAPIError, psycopg.Error) as error:
                cause = error.orig if isinstance(error, DBAPIError) else error
                conflict = getattr(cause, "sqlstate", None) in _CONFLICTS
                dropped = tx is not None and tx.is_lost
                if dropped:  # the idle ones lead to the same server
                    with fork_guard:
                        self._connections.dispose()
                # A connection lost while committing may have committed.
                may_repeat = tx is not None and (conflict or (dropped and not tx.is_committing))
                if not (attempts_left and coordination.time_left() and may_repeat):
                    raise self._failure(error) from None
                if isinstance(cause, StatementTimeout):
                    attempts_left = 1  # the pool has been reset, so try only once more
            else:
                self.wakeups.wake(tx.topics)
                return result
        raise StorageError("This Sayso is closed.")

    async def run(self, function: Callable[[], T], *, writes: bool = False) -> T:
        """On Sayso's own loop it needs no thread, and so no contest for the interpreter lock."""
        if (loop := asyncio.get_running_loop()) not in own_loops:
            return await loop.run_in_executor(self._threads, function)
        if (turns := self._turns.get(loop)) is None:
            turns = self._turns[loop] = asyncio.Semaphore(_CALLS_ON_LOOP)

        async def in_turn() -> T:
            async with turns:
                return await in_greenlet(function, contextvars.Context())

        return await asyncio.shield(in_turn())  # a cancel must not cut a transaction short

    def close(self) -> None:
        self._closed.set()
        self._connections.close()

    def current_time(self, tx: Tx) -> float:
        return float(tx.value(_NOW))

    def lock_directory(self, connection: Connection) -> None:
        # Every write shares this lock, so two that waited here would wait for each other.
        attempt = f"SELECT pg_try_advisory_xact_lock({_DIRECTORY_LOCK})"
        if not connection.exec_driver_sql(attempt).scalar():
            raise _DirectoryInUse

    def _listen(self) -> None:
        _, settings = self._engine.dialect.create_connect_args(self._engine.url)
        while not self._closed.is_set():
            try:
                with fork_guard:
                    connection = connect(**settings, autocommit=True)
                with connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    self.wakeups.wake_all()  # for whatever happened while nobody listened
                    while not self._closed.is_set():
                        self._relay_notices(connection)
                        ping(connection)
            except psycopg.Error as error:
                if not self._closed.wait(1):
                    log.warning("%s Reconnecting.", self._failure(error))

    def _relay_notices(self, connection: psycopg.Connection[Any]) -> None:
        until = time.monotonic() + _SECONDS_BETWEEN_PINGS
        while not self._closed.is_set() and time.monotonic() < until:
            for notice in connection.notifies(timeout=0.5):
                origin, *topics = notice.payload.split(" ")
                if origin != self._origin:
                    self.wakeups.wake(topics)


class StatementTimeout(psycopg.OperationalError):
    """The connection has been closed, because nothing came back in time."""


class TimedConnection(psycopg.Connection[Any]):
    """A proxy answers keepalives even with no server behind it, so each statement is timed too."""

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        limit = _SLOW_WORK_SECONDS if coordination.is_slow_work() else SILENCE_SECONDS
        steps = _timed(gen, coordination.time_left(limit))
        try:
            if can_suspend():
                return suspend(wait_async(steps, self.pgconn.socket, _CHECK_DEADLINE_SECONDS))
            return super().wait(steps, *args, **kwargs)
        except StatementTimeout:
            self.close()
            raise


def _timed(steps: Generator[Any, Any, Any], seconds: float) -> Generator[Any, Any, Any]:
    """psycopg resumes `steps` several times a second, with a false value if nothing is ready."""
    deadline = time.monotonic() + seconds
    try:
        wanted = next(steps)
        while (ready := (yield wanted)) or time.monotonic() < deadline:
            wanted = steps.send(ready)
    except StopIteration as end:
        return end.value
    raise StatementTimeout(f"no answer in {seconds:.0f} seconds")


def ping(connection: psycopg.Connection[Any]) -> None:
    """Raises if the connection is dead, which an idle one does not notice. Needs autocommit."""
    with coordination.time_limit(_PING_SECONDS):
        connection.execute("SELECT 1")


def connect(**settings: Any) -> psycopg.Connection[Any]:
    if (left := coordination.time_left()) < math.inf:
        given = float(settings["connect_timeout"])
        # Zero would mean no limit.
        settings["connect_timeout"] = max(1, math.ceil(min(given, left) if given > 0 else left))
    return TimedConnection.connect(**settings)
