"""Rows about requests and their approvers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, delete, select, update

from sayso._domain import jsondata
from sayso._domain.request import Decision, Delivery, Question, Request
from sayso._domain.submission import Submission
from sayso._store.database import Tx, as_datetime
from sayso._store.tables import approvers, copies, requests


class Approver(NamedTuple):
    person: str
    via: str = ""


def add(tx: Tx, agent: str, submission: Submission, quorum: int, thread: str | None) -> bool:
    """False if the id or the key is taken."""
    lifetime = submission.expires_in
    row = {
        "id": submission.id,
        "agent": agent,
        "key": submission.key,
        "fingerprint": submission.fingerprint() if submission.key else None,
        "submission": jsondata.dump(submission),
        "status": "pending",
        "revision": 1,
        "quorum": quorum,
        "approved_by": [],
        "thread": thread,
        "created_at": tx.now,
        "expires_at": None if lifetime is None else tx.now + lifetime,
    }
    return tx.insert_new(requests, row)


def find_twin(tx: Tx, agent: str, submission: Submission) -> tuple[str, bool] | None:
    """The id of the request that this submission repeats, and whether the content agrees."""
    key = submission.key
    twin = requests.c.id == submission.id if key is None else requests.c.key == key
    query = select(requests.c.id, requests.c.fingerprint).where(requests.c.agent == agent, twin)
    row = tx.execute(query).first()
    return (
        None
        if row is None
        else (row.id, key is None or row.fingerprint == submission.fingerprint())
    )


def get(tx: Tx, request_id: str, *, lock: bool = False) -> Request | None:
    query = select(requests).where(requests.c.id == request_id)
    found = _load(tx, query.with_for_update() if lock else query)
    return found[0] if found else None


def get_many(tx: Tx, ids: Collection[str]) -> list[Request]:
    query = select(requests).where(requests.c.id.in_(ids)).order_by(requests.c.seq)
    return _load(tx, query) if ids else []


def search(
    tx: Tx,
    *,
    agent: str | None,
    status: str | None,
    after: str | None,
    limit: int,
    approver: str | None = None,
) -> list[Request]:
    query = select(requests).order_by(requests.c.seq).limit(limit)
    if agent is not None:
        query = query.where(requests.c.agent == agent)
    if approver is not None:
        query = query.where(requests.c.id.in_(readable_by(approver)))
    if status == "expired":  # the deadline holds before its timer has fired
        overdue = (requests.c.status == "pending") & (requests.c.expires_at <= tx.now)
        query = query.where((requests.c.status == status) | overdue)
    elif status is not None:
        query = query.where(requests.c.status == status)
    if after is not None:
        start = select(requests.c.seq).where(requests.c.id == after).correlate(None)
        query = query.where(requests.c.seq > start.scalar_subquery())
    return _load(tx, query)


def submission_of(tx: Tx, request_id: str) -> Submission:
    stored = tx.execute(select(requests.c.submission).where(requests.c.id == request_id)).scalar()
    return jsondata.load(Submission, stored)


def save(tx: Tx, request: Request) -> str | None:
    """Store what answers change. Returns the graph thread that waits for the request, if any."""
    decision = request.decision
    change = {
        "status": request.status,
        "revision": request.revision,
        "args": request.args if request.revision > 1 else None,
        "approved_by": list(request.approved_by),
        "decision": None if decision is None else jsondata.dump(decision),
        "decided_at": None if decision is None else tx.now,
    }
    if decision is not None:
        tx.execute(update(approvers).where(approvers.c.request_id == request.id).values(open=False))
    statement = update(requests).where(requests.c.id == request.id).values(change)
    return tx.execute(statement.returning(requests.c.thread)).scalar()


def open_in_thread(tx: Tx, thread: str) -> list[str]:
    query = select(requests.c.id).where(requests.c.thread == thread, requests.c.status == "pending")
    return list(tx.execute(query.order_by(requests.c.seq)).scalars())


def approvers_of(tx: Tx, request_id: str) -> list[Approver]:
    rows = tx.execute(select(approvers).where(approvers.c.request_id == request_id))
    return sorted(Approver(row.person_id, row.via) for row in rows)


def add_approvers(tx: Tx, request_id: str, added: Iterable[Approver]) -> None:
    rows = [
        {"request_id": request_id, "person_id": person, "via": via, "open": True, "removed": False}
        for person, via in added
    ]
    if rows:
        tx.execute(tx.insert(approvers).on_conflict_do_nothing(), rows)


def remove_approver(tx: Tx, request_id: str, person: str, via: str | None) -> None:
    rows = (approvers.c.request_id == request_id) & (approvers.c.person_id == person)
    tx.execute(delete(approvers).where(rows if via is None else rows & (approvers.c.via == via)))


def end_history(tx: Tx, person: str, via: str | None) -> None:
    """Shut them out of the closed requests that asked them: all, or those through one group."""
    rows = (approvers.c.person_id == person) & ~approvers.c.open
    statement = update(approvers).values(removed=True)
    tx.execute(statement.where(rows if via is None else rows & (approvers.c.via == via)))


def readable_by(person: str) -> Select[Any]:
    """The ids of the requests that this person may read as one of those asked."""
    theirs = (approvers.c.person_id == person) & ~approvers.c.removed
    return select(approvers.c.request_id).where(theirs)


def may_read(tx: Tx, request_id: str, person: str) -> bool:
    query = readable_by(person).where(approvers.c.request_id == request_id)
    return tx.execute(query).first() is not None


def open_for(
    tx: Tx,
    person: str,
    *,
    via: str | None = None,
    agent: str | None = None,
    quorum: int | None = None,
    limit: int | None = None,
) -> list[str]:
    """The ids of the pending requests that ask this person, oldest first."""
    asked = select(approvers.c.request_id).where(approvers.c.person_id == person, approvers.c.open)
    if via is not None:
        asked = asked.where(approvers.c.via == via)
    query = select(requests.c.id).where(requests.c.id.in_(asked)).order_by(requests.c.seq)
    if agent is not None:
        query = query.where(requests.c.agent == agent)
    if quorum is not None:
        query = query.where(requests.c.quorum == quorum)
    return list(tx.execute(query.limit(limit)).scalars())


def _load(tx: Tx, query: Select[*tuple[Any, ...]]) -> list[Request]:
    rows = tx.execute(query).all()
    ids = [row.id for row in rows]
    if not ids:
        return []
    asked: defaultdict[str, set[str]] = defaultdict(set)
    for approver in tx.execute(select(approvers).where(approvers.c.request_id.in_(ids))):
        asked[approver.request_id].add(approver.person_id)
    sent: defaultdict[str, dict[tuple[str, str], Delivery]] = defaultdict(dict)
    cards = copies.c.request_id.in_(ids) & (copies.c.role == "request") & ~copies.c.retired
    for copy in tx.execute(select(copies).where(cards).order_by(copies.c.seq)):
        sent[copy.request_id][copy.channel, copy.address] = Delivery(
            channel=copy.channel, person=copy.person_id, status=copy.status, error=copy.error
        )
    return [_request(row, sorted(asked[row.id]), list(sent[row.id].values())) for row in rows]


def _request(
    row: Row[*tuple[Any, ...]], asked: Sequence[str], deliveries: Sequence[Delivery]
) -> Request:
    question = jsondata.load(Question, row.submission["question"])
    return Request(
        **vars(question if row.args is None else replace(question, args=row.args)),
        id=row.id,
        agent=row.agent,
        status=row.status,
        revision=row.revision,
        created_at=as_datetime(row.created_at),
        expires_at=None if row.expires_at is None else as_datetime(row.expires_at),
        original_args=question.args,
        key=row.key,
        metadata=row.submission["metadata"],
        approvers=tuple(asked),
        quorum=row.quorum,
        approved_by=tuple(row.approved_by),
        deliveries=tuple(deliveries),
        decision=None if row.decision is None else jsondata.load(Decision, row.decision),
    )
