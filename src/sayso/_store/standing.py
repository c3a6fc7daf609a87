"""Queries on standing approvals, and on the requests that they have covered."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import ColumnElement, bindparam, select

from sayso._domain import jsondata
from sayso._domain.standing.grant import Circumstances, CoveredCall, Grant
from sayso._store.db.database import AnyRow, Prepared, Tx, as_datetime
from sayso._store.requests import readable_by
from sayso._store.tables import calls, grant_uses, grants, requests

_GIVEN = ("sentence", "terms", "args", "created_at")
_CHANGING = ("status", "used", "spent", "revoked_by", "reason")

_IN_TIME = grants.c.expires_at > bindparam("now")
_LOCK_ACTIVE = Prepared(
    select(grants)
    .where(grants.c.agent == bindparam("agent"), grants.c.action == bindparam("action"))
    .where(grants.c.status == "active", _IN_TIME)
    .order_by(grants.c.seq)
    .with_for_update()
)
_HAS_WAITING_CALL = grants.c.id.in_(
    select(grant_uses.c.grant_id)
    .join(calls, calls.c.id == grant_uses.c.request_id)
    .where(calls.c.status == "approved")
)
_IN_EFFECT = Prepared(
    select(grants)
    .where((grants.c.status == "active") | (grants.c.status == "used_up"))
    .where(_IN_TIME | _HAS_WAITING_CALL)
    .order_by(grants.c.seq)
)


def add(tx: Tx, grant: Grant, circumstances: Circumstances) -> None:
    row = {name: getattr(grant, name) for name in ("id", "agent", "action", "request_id")}
    row |= {name: getattr(grant, name) for name in _CHANGING}
    row |= {
        "person_id": grant.by,
        "given": {name: jsondata.dump(getattr(grant, name)) for name in _GIVEN},
        "circumstances": jsondata.dump(circumstances),
        "expires_at": grant.expires_at.timestamp(),
    }
    tx.execute(grants.insert(), row)


def save(tx: Tx, grant: Grant) -> None:
    tx.update(grants, grants.c.id == grant.id, **{name: getattr(grant, name) for name in _CHANGING})


def store_expiries(tx: Tx) -> None:
    """Otherwise an expiry is only worked out, and a clock that is set back would undo it."""
    is_over = (grants.c.status == "active") & (grants.c.expires_at <= tx.now)
    tx.update(grants, is_over, status="expired")


def add_use(tx: Tx, grant: Grant, request_id: str) -> None:
    """`grant` counts this use already."""
    save(tx, grant)
    use = {"request_id": request_id, "grant_id": grant.id, "number": grant.used}
    tx.execute(grant_uses.insert(), use)


def get(tx: Tx, grant_id: str, person: str | None = None) -> Grant | None:
    row = tx.first(grants, grants.c.id == grant_id, *_visible_to(tx, person))
    return None if row is None else _grant(tx, row)


def lock_active(tx: Tx, agent: str, action: str) -> list[tuple[Grant, Circumstances]]:
    """Oldest first. Calls that race for a grant wait here, and so each sees the other's use."""
    return [
        (_grant(tx, row), jsondata.load(Circumstances, row.circumstances))
        for row in tx.rows(_LOCK_ACTIVE, agent=agent, action=action, now=tx.now)
    ]


def in_effect(tx: Tx) -> list[Grant]:
    """The active ones, and those that have run out while a call that they covered has not begun."""
    return [_grant(tx, row) for row in tx.rows(_IN_EFFECT, now=tx.now)]


def search(
    tx: Tx, person: str | None, is_active: bool | None, before: str | None, limit: int
) -> list[Grant]:
    """Newest first. With `person`, only those that they gave."""
    query = select(grants).where(*_visible_to(tx, person))
    if is_active is not None:
        query = query.where(_is_active(tx) if is_active else ~_is_active(tx))
    if before is not None:
        start = select(grants.c.seq).where(grants.c.id == before).correlate(None)
        query = query.where(grants.c.seq < start.scalar_subquery())
    return [_grant(tx, row) for row in tx.execute(query.order_by(grants.c.seq.desc()).limit(limit))]


def covered_calls(tx: Tx, grant_id: str, before: int | None, limit: int) -> list[CoveredCall]:
    """Newest first. Those that have been pruned are missing."""
    query = (
        select(grant_uses.c.number, *requests.c["id", "submission", "status", "created_at"])
        .add_columns(calls.c.status.label("call"))
        .join_from(grant_uses, requests, requests.c.id == grant_uses.c.request_id)
        .outerjoin(calls, calls.c.id == requests.c.id)
        .where(grant_uses.c.grant_id == grant_id)
    )
    if before is not None:
        query = query.where(grant_uses.c.number < before)
    return [
        CoveredCall(
            request_id=row.id,
            number=row.number,
            at=as_datetime(row.created_at),
            question=row.submission["question"]["question"],
            args=row.submission["question"]["args"],
            outcome=row.call or row.status,
        )
        for row in tx.execute(query.order_by(grant_uses.c.number.desc()).limit(limit))
    ]


def covered_among(tx: Tx, grant_id: str, request_ids: Collection[str]) -> list[str]:
    covered = select(grant_uses.c.request_id).where(grant_uses.c.grant_id == grant_id)
    return sorted(set(tx.column(covered)).intersection(request_ids)) if request_ids else []


def hand_over(tx: Tx, old: str, new: str) -> None:
    tx.update(grants, grants.c.person_id == old, person_id=new)


def _is_active(tx: Tx) -> ColumnElement[bool]:
    return (grants.c.status == "active") & (grants.c.expires_at > tx.now)


def _visible_to(tx: Tx, person: str | None) -> list[ColumnElement[bool]]:
    """An old grant goes with its request, so that the next owner of an id cannot read it."""
    if person is None:
        return []
    is_readable = grants.c.request_id.in_(readable_by(person))
    return [grants.c.person_id == person, _is_active(tx) | is_readable]


def _grant(tx: Tx, row: AnyRow) -> Grant:
    own = {"by": row.person_id, "expires_at": as_datetime(row.expires_at)}
    grant = jsondata.load(Grant, row._asdict() | row.given | own)
    is_over = grant.status == "active" and row.expires_at <= tx.now
    return replace(grant, status="expired") if is_over else grant
