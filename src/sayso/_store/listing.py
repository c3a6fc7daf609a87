"""Pages of requests, oldest first, that cost the same however many requests are stored."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

from sqlalchemy import ColumnElement, Select, Subquery, exists, func, select, union_all

from sayso._domain.requests.request import Request, Status
from sayso._store.db.database import AnyRow, Tx
from sayso._store.requests import get_many, overdue, readable_by
from sayso._store.tables import approvers, requests

Query = Select[*tuple[Any, ...]]


def leads_index(tx: Tx, column: ColumnElement[Any], value: str) -> ColumnElement[bool]:
    """`column == value`, for a query that is ordered by `column` and its successor in an index.

    Given an equality, PostgreSQL may walk the primary key instead. It expects the matches to be
    spread evenly, but a million ended requests can lie before the first open one. SQLite needs the
    equality, to start in the middle of the index.
    """
    is_sqlite = tx.connection.dialect.name == "sqlite"
    return column == value if is_sqlite else column.between(value, value)


def at_once(parts: Iterable[Query], limit: int) -> Subquery:
    """Up to `limit` rows of each part, for one statement.

    On PostgreSQL, a row could move between two statements to the part that was already read.
    """
    return union_all(*(select(part.limit(limit).subquery()) for part in parts)).subquery()


def of_person(person: str, *order: ColumnElement[Any]) -> Query:
    """`order` and the id, once for each request: a person may be asked in several ways.

    With DISTINCT, PostgreSQL would read all of the person's rows before it gave the first.
    """
    request_id = func.min(approvers.c.request_id)
    return readable_by(person).with_only_columns(*order, request_id).group_by(*order)


def search(
    tx: Tx, agent: str | None, status: str | None, after: str | None, limit: int, person: str | None
) -> list[Request]:
    """With `person`, only the requests that they may read."""
    start = (
        tx.execute(select(requests.c.seq).where(requests.c.id == after)).scalar() if after else 0
    )
    found: list[Request] = []
    # On PostgreSQL a request can end before it is loaded, and a short page would read as the last.
    while start is not None and (room := limit - len(found)) > 0:
        places = _places(tx, agent, status, person, start, room)
        loaded = get_many(tx, [place.id for place in places])
        found += [one for one in loaded if status in (None, "expired", one.status)]
        start = places[-1].seq if len(places) == room else None
    return found


def _places(
    tx: Tx, agent: str | None, status: str | None, person: str | None, start: int, limit: int
) -> Sequence[AnyRow]:
    if person is None:
        parts = _anyones(tx, agent, status, start)
    else:
        parts = _theirs(person, agent, status, start)
    if status == "expired":  # the deadline holds before its timer has fired
        parts.append(_late(tx, person, agent, start))
    seq, request_id = at_once(parts, limit).c
    query = select(seq.label("seq"), request_id.label("id")).order_by(seq).limit(limit)
    return tx.execute(query).all()


def _anyones(tx: Tx, agent: str | None, status: str | None, start: int) -> list[Query]:
    query = select(*requests.c["seq", "id"]).where(requests.c.seq > start)
    if agent is not None:
        query = query.where(leads_index(tx, requests.c.agent, agent))
        query = query.order_by(*requests.c["agent", "seq"])
        statuses = [status] if status else get_args(Status)
        return [query.where(requests.c.status == one) for one in statuses]
    if status is not None:
        query = query.where(leads_index(tx, requests.c.status, status)).order_by(requests.c.status)
    return [query.order_by(requests.c.seq)]


def _theirs(person: str, agent: str | None, status: str | None, start: int) -> list[Query]:
    query = of_person(person, approvers.c.seq).where(approvers.c.seq > start)
    is_its_request = requests.c.id == approvers.c.request_id
    if agent is not None:
        query = query.where(exists().where(is_its_request, requests.c.agent == agent))
    if status not in (None, "pending"):
        query = query.where(exists().where(is_its_request, requests.c.status == status))
    states = [status == "pending"] if status else [True, False]
    return [query.where(approvers.c.open == one).order_by(approvers.c.seq) for one in states]


def _late(tx: Tx, person: str | None, agent: str | None, start: int) -> Query:
    # With `+ 0` and `concat`, only the index of deadlines can be chosen.
    seq = requests.c.seq + 0
    query = select(seq.label("seq"), requests.c.id).where(overdue(tx), seq > start).order_by(seq)
    if agent is not None:
        query = query.where(requests.c.agent.concat("") == agent)
    if person is not None:
        is_theirs = readable_by(person).where(approvers.c.request_id == requests.c.id)
        query = query.where(is_theirs.exists())
    return query
