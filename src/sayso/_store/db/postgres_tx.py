"""A transaction on PostgreSQL, in as few statements and round trips as its order allows."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso._store.db.database import Compiled, Prepared, Store, Tx
from sayso._store.db.pipeline import Pipeline, Statement

_Call = tuple[Compiled, tuple[Any, ...]]  # a statement and its parameters

_MOST_DEFERRED = 200
_MOST_READS_IN_ONE = 32
_PARAMETER = re.compile(r"\$(\d+)")


class PostgresTx(Tx):
    """Leaving it as a context manager commits or rolls back.

    Without `begin`, prepared reads need no BEGIN and no COMMIT. They would gain nothing by them,
    since in READ COMMITTED each statement has a snapshot of its own anyway.
    """

    reads_ahead = True

    def __init__(self, store: Store, connection: Connection, clock: Prepared) -> None:
        super().__init__(store, connection)
        if (pipeline := connection.info.get("pipeline")) is None:
            driver: Any = connection.connection.driver_connection
            pipeline = connection.info["pipeline"] = Pipeline(driver)
        self._pipeline: Pipeline = pipeline
        self._clock = clock
        self._opening: list[Statement] = []
        self._deferred: list[_Call] = []
        self._expected: dict[_Call, None] = {}
        self._known: dict[_Call, Sequence[Any]] = {}
        self.is_committing = False

    def begin(self, first: str) -> None:
        """`first` is a statement of its own, so the others see all that it has waited for."""
        self._opening = [Statement("BEGIN"), Statement(first)]

    @property
    def is_lost(self) -> bool:
        return self._pipeline.driver.closed

    @property
    def connection(self) -> Connection:
        self._catch_up()
        return self._connection

    def rows(self, prepared: Prepared, /, **values: Any) -> list[Any]:
        compiled, parameters = call = self._call(prepared, values)
        if call not in self._known and call in self._expected:
            self._send()
        self._expected.pop(call, None)
        if (found := self._known.get(call)) is None:
            [found] = self._send(Statement(compiled.sql, parameters))
        elif not compiled.tables:  # the clock or a sequence, which never repeats itself
            del self._known[call]
        return [compiled.row(raw) for raw in found]

    def defer(self, prepared: Prepared, /, **values: Any) -> None:
        compiled, _ = call = self._call(prepared, values)
        self._deferred.append(call)
        for outdated in [read for read in self._known if compiled.written in read[0].tables]:
            del self._known[outdated]
        if len(self._deferred) >= _MOST_DEFERRED:
            self._catch_up()

    def expect(self, prepared: Prepared, /, **values: Any) -> None:
        self._expected[self._call(prepared, values)] = None

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        with super().savepoint():
            try:
                yield
            finally:
                self._catch_up()

    def _call(self, prepared: Prepared, values: dict[str, Any]) -> _Call:
        compiled = prepared.compiled(self._store)
        return compiled, tuple(compiled.parameters(values))

    def _catch_up(self) -> None:
        """Before something that this class does not see, which may read, write or lock anything."""
        self._expected.clear()
        self._known.clear()
        if self._opening or self._deferred:
            self._send()

    def _send(self, *own: Statement) -> list[list[Any]]:
        """One round trip: deferred writes, `own`, and then expected reads. Gives `own`'s rows."""
        if self._expected and self._real_now is None:
            self.expect(self._clock)
        before = [*self._opening, *map(_as_one_write, _independent_runs(self._deferred))]
        reads, size = list(self._expected), _MOST_READS_IN_ONE
        groups = [reads[start : start + size] for start in range(0, len(reads), size)]
        self._opening, self._deferred, self._expected, self._known = [], [], {}, {}
        results = self._pipeline.send([*before, *own, *map(_as_one_read, groups)])[len(before) :]
        for group, [columns] in zip(groups, results[len(own) :], strict=True):
            for call, found in zip(group, columns, strict=True):
                self._known[call] = [list(row.values()) for row in json.loads(found or "[]")]
        return results[: len(own)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            self._leave_idle()

    def _commit(self) -> None:
        self._expected.clear()
        if self._opening:  # shows up a dead connection while it is still safe to try another
            opening, self._opening = self._opening, []
            self._pipeline.send(opening)
        if self._deferred or self._is_open():
            self.is_committing = True
            self._send(Statement("COMMIT"))

    def _is_open(self) -> bool:
        return self._pipeline.driver.pgconn.transaction_status != TransactionStatus.IDLE

    def _leave_idle(self) -> None:
        """Roll back whatever is open. A connection on which that fails is not used again."""
        with suppress(psycopg.Error, DBAPIError):  # the error that led here is the one to report
            if self._connection.in_transaction():
                self._connection.rollback()
            elif self._is_open():
                self._pipeline.driver.rollback()
        if self._is_open():
            self._connection.invalidate()


def _independent_runs(writes: Sequence[_Call]) -> list[list[_Call]]:
    """Split them where one uses a table that an earlier one writes.

    The parts of one statement do not see each other's changes, and run in no fixed order. Only its
    last part can be a SELECT, such as the one that notifies.
    """
    runs: list[list[_Call]] = []
    for call in writes:
        written = {compiled.written for compiled, _ in runs[-1]} if runs else {None}
        if None in written or not written.isdisjoint(call[0].tables):
            runs.append([])
        runs[-1].append(call)
    return runs


def _as_one_write(calls: Sequence[_Call]) -> Statement:
    statements, parameters = zip(*calls, strict=True)
    return Statement(_joined_writes(statements), [*chain(*parameters)])


def _as_one_read(calls: Sequence[_Call]) -> Statement:
    """Its one row has a column for each read, with that read's rows as JSON.

    They come as text, since the application may have given psycopg a JSON parser of its own.
    """
    statements, parameters = zip(*calls, strict=True)
    return Statement(_joined_reads(statements), [*chain(*parameters)])


@lru_cache(512)
def _joined_writes(statements: tuple[Compiled, ...]) -> str:
    *first, last = _renumbered(statements)
    parts = ", ".join(f"write_{number} AS ({sql})" for number, sql in enumerate(first))
    return f"WITH {parts} {last}" if first else last


@lru_cache(512)
def _joined_reads(statements: tuple[Compiled, ...]) -> str:
    reads = _renumbered(statements)
    parts = (f"(SELECT json_agg(found)::text FROM ({sql}) found)" for sql in reads)
    return f"SELECT {', '.join(parts)}"


def _renumbered(statements: Sequence[Compiled]) -> Iterator[str]:
    """Their SQL, with the parameters of each numbered on from those of the one before."""
    used = 0
    for one in statements:
        yield _PARAMETER.sub(lambda found: f"${int(found[1]) + used}", one.sql)  # noqa: B023
        used += len(set(_PARAMETER.findall(one.sql)))
