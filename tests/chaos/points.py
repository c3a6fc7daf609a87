"""The places at which a process can be struck: after each write, and inside its own code."""

import sqlite3
import threading
from collections import Counter
from functools import wraps

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from sayso._store.db.postgres import TimedConnection
from tests.chaos import commits, journal
from tests.chaos.cases import Point
from tests.chaos.databases import SAYSO_FILE

_ACTIVE = psycopg.pq.TransactionStatus.ACTIVE

_passed = Counter()
_counting = threading.Lock()
_target = _strike = None


def arm(target, strike):
    """Count this process's points, and call `strike` at `target`."""
    global _target, _strike
    _target, _strike = target, strike
    _watch_sqlite()
    _watch_postgres()
    for name in ("put", "put_writes"):
        for saver in (SqliteSaver, PostgresSaver):
            setattr(saver, name, _watched(getattr(saver, name), name))
        for saver in (AsyncSqliteSaver, AsyncPostgresSaver):
            setattr(saver, f"a{name}", _watched_async(getattr(saver, f"a{name}"), name))


def reach(kind):
    """Returns whether this was the target."""
    if _strike is None:  # a warm-up
        return False
    with _counting:
        _passed[kind] += 1
        is_target = Point(kind, _passed[kind]) == _target
        journal.note("struck" if is_target else "point", kind=kind)
        if is_target:
            _strike()
        return is_target


def _watched(write, kind):
    @wraps(write)
    def watched(*args, **kwargs):
        reach("saving")
        result = write(*args, **kwargs)
        reach(kind)
        return result

    return watched


def _watched_async(write, kind):
    @wraps(write)
    async def watched(*args, **kwargs):
        reach("saving")
        result = await write(*args, **kwargs)
        reach(kind)
        return result

    return watched


class _Connection(sqlite3.Connection):
    """Commits are seen at the driver, whatever the store above it does. Reads do not count."""

    _changes = 0

    def commit(self):
        super().commit()
        self._count()

    def execute(self, statement, *values):
        cursor = super().execute(statement, *values)
        if statement.upper().startswith("COMMIT"):
            self._count()
        return cursor

    def _count(self):
        if self._changes != self.total_changes:
            self._changes = self.total_changes
            reach("commit")


def _watch_sqlite():
    connect = sqlite3.connect

    def watched(path, *args, **options):
        own = {"factory": _Connection} if str(path).endswith(SAYSO_FILE) else {}
        return connect(path, *args, **options | own)

    sqlite3.connect = sqlite3.dbapi2.connect = watched


def _watch_postgres():
    """A trigger tells of each commit to Sayso's tables, however the store has sent it."""
    connection_init, wait = psycopg.Connection.__init__, TimedConnection.wait

    def listening(connection, *args, **options):
        connection_init(connection, *args, **options)
        connection.commits = heard = []
        connection.add_notice_handler(
            lambda notice: notice.message_primary == commits.NOTICE and heard.append(notice)
        )

    def watched(connection, *args, **options):
        result = wait(connection, *args, **options)
        # The notice comes just ahead of the commit, which is over once no statement is under way.
        while connection.commits and connection.pgconn.transaction_status != _ACTIVE:
            connection.commits.pop()
            reach("commit")
        return result

    psycopg.Connection.__init__, TimedConnection.wait = listening, watched
