"""What SQLite and PostgreSQL have in common: transactions and prepared statements."""

import json
import math
import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection, Dialect, Executable, Table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql import visitors

from sayso._domain import jsondata
from sayso._domain.concurrency import Clock
from sayso._domain.errors import SaysoError, StorageError
from sayso._domain.forms.validation import CheckNeeded, check_results
from sayso._store.db.coordination import Wakeups
from sayso._store.db.event_loops import off_loop

T = TypeVar("T")
AnyRow = sa.Row[*tuple[Any, ...]]
Insert = Callable[[Table], Any]
_Result = sa.CursorResult[*tuple[Any, ...]]


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def from_row(cls: type[T], row: Any, **others: Any) -> T:
    """A dataclass filled from the columns that have its fields' names, and from `others`."""
    wanted = cls.__dataclass_fields__  # type: ignore[attr-defined]
    values = {name: value for name, value in row._asdict().items() if name in wanted}
    for name, value in values.items():
        if name.endswith("_at") and value is not None:
            values[name] = as_datetime(value)
    return cls(**(values | others))


class Json(sa.TypeDecorator[Any]):
    """Stored as text, since PostgreSQL's jsonb reorders keys and refuses a NUL character."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else jsondata.encode(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Prepared:
    """A statement that every request runs. It is compiled once, and goes to the driver as text.

    Running a small query through SQLAlchemy costs many times what the database spends on it.
    Values come through `bindparam`, and none may be a list for IN. For a statement with an
    ON CONFLICT clause, give a function of the database's `insert`. Where a database needs other
    SQL, give that under its name: `postgresql=` or `sqlite=`.
    """

    def __init__(
        self,
        statement: sa.ClauseElement | Callable[[Insert], sa.ClauseElement],
        **by_database: sa.ClauseElement,
    ) -> None:
        self._statement, self._by_database = statement, by_database
        self._compiled: dict[str, Compiled] = {}  # by the name of the dialect

    def compiled(self, store: "Store") -> "Compiled":
        if (compiled := self._compiled.get(name := store.dialect.name)) is None:
            statement = self._by_database.get(name, self._statement)
            compiled = self._compiled[name] = Compiled(statement, store)
        return compiled


def given(table: Table, *names: str) -> dict[str, Any]:
    """For a prepared statement's `values`: each column takes the parameter of its own name."""
    return {name: sa.bindparam(name, type_=table.c[name].type) for name in names}


class Compiled:
    """A prepared statement in one database's SQL, which takes its parameters by position."""

    def __init__(self, statement: Any, store: "Store") -> None:
        if not isinstance(statement, sa.ClauseElement):
            statement = statement(store.insert)
        compiled = statement.compile(dialect=store.dialect)
        self.sql: str = compiled.string
        parts = visitors.iterate(statement)
        tables = (part.table if isinstance(part, sa.Column) else part for part in parts)
        self.tables = {table.name for table in tables if isinstance(table, Table)}
        self.written: str | None = statement.table.name if statement.is_dml else None
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self._names: list[str] = compiled.positiontup
        self._constants = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._json = [n for n, name in enumerate(self._names) if isinstance(binds[name].type, Json)]
        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", columns.keys(), rename=True)  # type: ignore[misc]
        self._decoders: list[tuple[int, Callable[[Any], Any]]] = [
            (place, json.loads if isinstance(column.type, Json) else bool)
            for place, column in enumerate(columns)
            if isinstance(column.type, Json | sa.Boolean)
        ]

    def parameters(self, values: Mapping[str, Any]) -> list[Any]:
        if self._constants:
            values = {**self._constants, **values}
        parameters = [*map(values.__getitem__, self._names)]
        for place in self._json:
            if parameters[place] is not None:
                parameters[place] = jsondata.encode(parameters[place])
        return parameters

    def row(self, raw: Sequence[Any]) -> Any:
        if not self._decoders:
            return self._row._make(raw)
        values = list(raw)
        for place, decode in self._decoders:
            if values[place] is not None:
                values[place] = decode(values[place])
        return self._row._make(values)


class Tx(ABC):
    """One transaction. Its time is read once, and stays the same throughout."""

    reads_ahead = False  # whether `expect` does anything

    def __init__(self, store: "Store", connection: Connection) -> None:
        self._store = store
        self._connection = connection
        self.topics: set[str] = set()
        self.lasting: dict[str, Callable[[Tx], object]] = {}
        # Not a `cached_property`: in Python 3.11, all transactions would share its lock.
        self._real_now: float | None = None
        self._offset = store.clock._offset if store.clock else 0

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def real_now(self) -> float:
        """The database's time. Leases use it, since moving a test's clock must not end them."""
        if self._real_now is None:
            self._real_now = self._store.current_time(self)
        return self._real_now

    @property
    def now(self) -> float:
        return self.real_now + self._offset

    @property
    def moment(self) -> datetime:
        return as_datetime(self.now)

    @property
    def seconds_since_failure(self) -> float:
        """How long this process has had a working database."""
        return time.monotonic() - self._store.failed_at

    def execute(self, statement: Executable, values: Any = None) -> _Result:
        return self.connection.execute(statement, values)

    def column(self, statement: Executable) -> list[Any]:
        return list(self.execute(statement).scalars())

    def first(self, table: Table, *where: ColumnElement[bool], lock: bool = False) -> AnyRow | None:
        query = sa.select(table).where(*where)
        return self.execute(query.with_for_update() if lock else query).first()

    def exists(self, *where: ColumnElement[bool]) -> bool:
        return bool(self.execute(sa.select(sa.exists().where(*where))).scalar())

    def count(self, *where: ColumnElement[bool]) -> int:
        return self.execute(sa.select(sa.func.count()).where(*where)).scalar() or 0

    def update(self, table: Table, where: ColumnElement[bool], /, **values: Any) -> int:
        """Returns how many rows it changed."""
        return self.execute(sa.update(table).where(where).values(values)).rowcount

    @abstractmethod
    def rows(self, prepared: Prepared, /, **values: Any) -> list[Any]:
        """Run a prepared statement. Its rows, if it has any, are named tuples."""

    @abstractmethod
    def defer(self, prepared: Prepared, /, **values: Any) -> None:
        """Make a write that returns nothing, and on whose lock no later read relies.

        PostgreSQL gets it with the next statement or with the commit, and an error comes then.
        """

    @abstractmethod
    def expect(self, prepared: Prepared, /, **values: Any) -> None:
        """Say that `rows` is likely to be called with these, for a read that takes no lock.

        PostgreSQL gets all expected reads as one statement, after the next one if that is not among
        them. Their rows are kept only until the next round trip, or a deferred write to their
        table. So none is older than an earlier read or lock, and none misses an earlier write.
        """

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An error undoes only the writes that were made inside."""
        with self.connection.begin_nested():
            yield

    def value(self, prepared: Prepared, /, **values: Any) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(prepared, **values)
        return found[0][0] if found else None

    def insert(self, table: Table) -> Any:
        """An INSERT that can take an ON CONFLICT clause."""
        return self._store.insert(table)

    def insert_new(self, table: Table, values: Mapping[str, Any]) -> bool:
        """Insert a row. Returns False, and changes nothing, if it exists."""
        statement = self.insert(table).on_conflict_do_nothing().returning(*table.primary_key)
        return self.execute(statement, dict(values)).first() is not None

    def wake(self, *topics: str) -> None:
        """Once this has committed, wake those who wait on these topics, in any process."""
        self.topics.update(topics)

    def offer_lane(self, queue: str, lane: str) -> None:
        """A job is due in this lane of the outbox. This process may reserve it in this commit."""
        self._store.reserve_lane(self, queue, lane)

    def even_if_refused(self, name: str, change: Callable[["Tx"], object]) -> None:
        """If this write ends in a refusal, commit `change` by itself, and then try the write again.

        It is for a change that this write has made too, and that a refusal may tell of.
        """
        self.lasting[name] = change

    def lock_directory(self) -> None:
        """Keep out every other write, so that none acts on people or groups that are changing."""
        self._store.lock_directory(self.connection)


class Precondition(NamedTuple):
    """A read that has to find a row, or else a transaction is undone and raises `refusal`."""

    query: Prepared
    values: Mapping[str, Any]
    refusal: Callable[[], SaysoError]

    def test(self, tx: Tx) -> None:
        if not tx.rows(self.query, **self.values):
            raise self.refusal()

    def during(self, function: Callable[..., T], *args: Any) -> T:
        """Call `function`, with this condition on each of its transactions."""
        before = _precondition.set(self)
        try:
            return function(*args)
        finally:
            _precondition.reset(before)


_precondition = ContextVar[Precondition | None]("sayso_precondition", default=None)


def _with_precondition(work: Callable[[Tx], T]) -> Callable[[Tx], T]:
    if (condition := _precondition.get()) is None:
        return work

    def checked(tx: Tx) -> T:
        if not tx.reads_ahead:  # on SQLite, the whole transaction sees one moment
            condition.test(tx)
            return work(tx)
        # It travels with the reads of `work`, and is tested last, so that none of those is newer.
        tx.expect(condition.query, **condition.values)
        result = work(tx)
        condition.test(tx)
        return result

    return checked


class Store(ABC):
    description: str
    dialect: Dialect
    insert: Insert

    def __init__(self, clock: Clock | None) -> None:
        self.clock = clock
        self.wakeups = Wakeups()
        self.failed_at = -math.inf
        self.reserve_lane: Callable[[Tx, str, str], None] = lambda tx, queue, lane: None
        self._origin = secrets.token_hex(6)  # tells this store's wake-ups from those of others
        self._closed = threading.Event()
        if clock is not None:
            clock._on_change(self.wakeups.wake_all)

    def write(self, work: Callable[[Tx], T], *, directory: bool = False) -> T:
        """Run `work` in a transaction, and return once that is on disk.

        `work` may be run again after a conflict, so it must do nothing but use `tx`.
        `directory` takes `Tx.lock_directory` from the start.
        """
        results: dict[str, Any] = {}  # `validation` explains why its checks run outside
        lasting: dict[str, Callable[[Tx], object]] = {}
        stored: set[str] = set()
        work = _with_precondition(work)

        def work_with_results(tx: Tx) -> T:
            token = check_results.set(results)  # set here, because SQLite writes on another thread
            try:
                return work(tx)
            finally:
                lasting.update(tx.lasting)
                check_results.reset(token)

        while True:
            try:
                return self._write(work_with_results, directory)
            except CheckNeeded as needed:
                results[needed.key] = self._run_check(needed)
            except SaysoError as refusal:
                if isinstance(refusal, StorageError) or lasting.keys() <= stored:
                    raise
                for name in sorted(lasting.keys() - stored):
                    self._write(_with_precondition(lasting[name]), False)
                    stored.add(name)

    def _run_check(self, needed: CheckNeeded) -> Any:
        return off_loop(needed.run)

    @abstractmethod
    def _write(self, work: Callable[[Tx], T], directory: bool) -> T: ...

    def read(self, work: Callable[[Tx], T]) -> T:
        return self._read(_with_precondition(work))

    @abstractmethod
    def _read(self, work: Callable[[Tx], T]) -> T: ...

    @abstractmethod
    async def run(self, function: Callable[[], T], *, writes: bool = False) -> T:
        """From an event loop, call a function that does little besides `read` and `write`.

        `writes` says that it is likely to write. SQLite may start it twice, so it
        must have no effect before its first `write`.
        """

    @abstractmethod
    def close(self) -> None: ...

    def purge_deleted(self) -> bool:
        """Clear old copies of rows from the database's files. False if that could not be done."""
        return False

    @abstractmethod
    def current_time(self, tx: Tx) -> float: ...

    @abstractmethod
    def lock_directory(self, connection: Connection) -> None: ...

    def _failure(self, error: BaseException) -> StorageError:
        self.failed_at = time.monotonic()
        cause = error.orig if isinstance(error, DBAPIError) else error
        reason = str(cause).strip().partition("\n")[0]
        return StorageError(f"The database ({self.description}) failed: {reason}")
