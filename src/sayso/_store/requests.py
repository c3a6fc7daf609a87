"""Queries on requests and their approvers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    bindparam,
    column,
    delete,
    func,
    select,
    table,
    update,
)

from sayso._domain import jsondata
from sayso._domain.people import ANYONE, OPERATOR
from sayso._domain.requests.decision import Decision, StandIn
from sayso._domain.requests.request import REVISED, Delivery, Need, ProposedEdit, Question, Request
from sayso._domain.requests.submission import Submission
from sayso._domain.runs import ENDED, RunKey
from sayso._store.db.database import Prepared, Tx, as_datetime, given
from sayso._store.outbox import WEBHOOK
from sayso._store.tables import approvers, copies, outbox, requests, threads

_BATCH = 500
_FEW = 10  # prepared reads of each cost less than building statements for all

IN_PLACE_OF = "for,"  # no group can start with this, since no name has a comma
# A request has been delivered once a digest has told of it.
_DIGEST_STATUSES: dict[str, Any] = {"held": "pending", "in_digest": "sent"}


class Approver(NamedTuple):
    person: str
    via: str = ""  # the group or chat through which they were asked

    @classmethod
    def standing_in(cls, stand_in: StandIn) -> "Approver":
        return cls(stand_in.person, IN_PLACE_OF + stand_in.absent)

    @property
    def absent(self) -> str | None:
        """Whom they stand in for, if that is why they are asked."""
        return self.via.removeprefix(IN_PLACE_OF) if self.via.startswith(IN_PLACE_OF) else None


_ID = bindparam("id", type_=Text)
_NEW = ("seq", "id", "agent", "key", "fingerprint", "submission", "thread", "state", "risk")
_STARTING = ("status", "revision", "quorum", "approved_by", "created_at", "expires_at")
_ADD = Prepared(requests.insert().inline().values(given(requests, *_NEW, *_STARTING)))
# It is drawn ahead, so that a request and its approvers can be stored by one statement.
_SEQUENCES = table("sqlite_sequence", column("name"), column("seq"))
_NEXT_SEQ = Prepared(
    select(func.nextval(func.pg_get_serial_sequence(requests.name, "seq"))),
    sqlite=select(_SEQUENCES.c.seq + 1).where(_SEQUENCES.c.name == requests.name),
)
_HOLDER = select(*requests.c["id", "agent", "fingerprint"])
_FIND_BY_ID = Prepared(_HOLDER.where(requests.c.id == _ID))
_FIND_BY_KEY = Prepared(
    _HOLDER.where(requests.c.agent == bindparam("agent"), requests.c.key == bindparam("key"))
)
_GET = Prepared(select(requests).where(requests.c.id == _ID))
_LOCK = Prepared(select(requests).where(requests.c.id == _ID).with_for_update())
_URGENCY = Prepared(
    select(*requests.c["agent", "status", "expires_at"]).where(requests.c.id == _ID)
)
_CHANGING = ("status", "revision", "args", "quorum", "approved_by", "decision", "decided_at")
_STATE = (
    *("edit", "needs", "notices", "requested_by"),
    *("rule", "policy_version", "standing", "risk_raised"),
)
_SAVE = Prepared(
    update(requests)
    .where(requests.c.id == _ID)
    .values(given(requests, *_CHANGING, "state", "risk"))
)
_FOLLOWERS = Prepared(select(*requests.c["thread", "signer"]).where(requests.c.id == _ID))
_SUBMISSION = Prepared(select(requests.c.submission).where(requests.c.id == _ID))
_OPEN_IN_THREAD = Prepared(
    select(requests.c.id, requests.c.status)
    .where(requests.c.thread == bindparam("thread"))
    .order_by(requests.c.seq)
)

_ASKED = select(approvers.c.request_id, approvers.c.person_id, approvers.c.via)
_ASKED_BY_ONE = Prepared(_ASKED.where(approvers.c.request_id == _ID))
_PLACE = given(approvers, "person_id", "via") | {"request_id": _ID, "open": True, "removed": False}
_ADD_FIRST_APPROVER = Prepared(
    approvers.insert().inline().values(_PLACE | given(approvers, "seq", "risk"))
)
_ADD_APPROVER = Prepared(
    lambda insert: (
        insert(approvers)
        .values(_PLACE)
        .values(seq=select(requests.c.seq).where(requests.c.id == _ID).scalar_subquery())
        .values(risk=select(requests.c.risk).where(requests.c.id == _ID).scalar_subquery())
        .on_conflict_do_nothing()
    )
)
_SET_RISK = Prepared(
    update(approvers).where(approvers.c.request_id == _ID).values(given(approvers, "risk"))
)
_READER = Prepared(
    _ASKED.where(approvers.c.request_id == _ID, ~approvers.c.removed).where(
        approvers.c.person_id.concat("") == bindparam("person")  # not through all of theirs
    )
)
_CLOSED = given(approvers, "decided_at") | {"open": False}
_CLOSE = Prepared(update(approvers).where(approvers.c.request_id == _ID).values(_CLOSED))

_CARDS = (
    select(*copies.c["request_id", "channel", "address", "person_id", "status", "error"])
    .where(copies.c.role == "request", ~copies.c.retired)
    .order_by(copies.c.seq)
)
_CARDS_OF_ONE = Prepared(_CARDS.where(copies.c.request_id == _ID))


def expect_to_find(tx: Tx, agent: str, submission: Submission) -> None:
    tx.expect(_FIND_BY_ID, id=submission.id)
    tx.expect(_FIND_BY_KEY, agent=agent, key=submission.key)


def expect_to_add(tx: Tx) -> None:
    tx.expect(_NEXT_SEQ)


def add(
    tx: Tx,
    agent: str,
    submission: Submission,
    asked: Collection[Approver],
    quorum: int,
    thread: str | None,
    lifetime: float | None,
    state: Mapping[str, Any],
) -> Request:
    """`state` has other fields of the `Request`. Call `find_by_key` first.

    If another process has taken the id or the key since then, the transaction starts again.
    """
    row: dict[str, Any] = {
        "seq": tx.value(_NEXT_SEQ) or 1,
        "id": submission.id,
        "agent": agent,
        "key": submission.key,
        "fingerprint": submission.fingerprint() if submission.key else None,
        "submission": vars(submission) | {"question": vars(submission.question)},
        "status": "pending",
        "revision": 1,
        "quorum": quorum,
        "approved_by": [],
        "thread": thread,
        "risk": state.get("risk") or submission.question.risk,
        "state": {name: jsondata.dump(value) for name, value in state.items() if value} or None,
        "created_at": tx.now,
        "expires_at": None if lifetime is None else tx.now + lifetime,
    }
    tx.defer(_ADD, **row)
    place = {name: row[name] for name in ("id", "seq", "risk")}
    for person, via in asked:
        tx.defer(_ADD_FIRST_APPROVER, person_id=person, via=via, **place)
    return _request(SimpleNamespace(**row, args=None, decision=None), asked, ())


def find_by_key(tx: Tx, agent: str, submission: Submission) -> tuple[str, bool] | None:
    """The id of the request that this submission repeats, and whether the content agrees."""
    if submission.key is None:
        found = [row for row in tx.rows(_FIND_BY_ID, id=submission.id) if row.agent == agent]
    else:
        found = tx.rows(_FIND_BY_KEY, agent=agent, key=submission.key)
    for row in found:
        # Only a request with a key stores its fingerprint, since a repeated id is rare.
        stored = row.fingerprint or submission_of(tx, row.id).fingerprint()
        return row.id, stored == submission.fingerprint()
    return None


def is_id_taken(tx: Tx, request_id: str) -> bool:
    return bool(tx.rows(_FIND_BY_ID, id=request_id))


def get(tx: Tx, request_id: str, *, lock: bool = False) -> Request | None:
    _expect_parts(tx, request_id)
    if not lock:
        tx.expect(_GET, id=request_id)
    return next((_whole(tx, row) for row in tx.rows(_LOCK if lock else _GET, id=request_id)), None)


def _expect_parts(tx: Tx, request_id: str) -> None:
    tx.expect(_ASKED_BY_ONE, id=request_id)
    tx.expect(_CARDS_OF_ONE, id=request_id)


def _whole(tx: Tx, row: Any) -> Request:
    return _request(row, approvers_of(tx, row.id), deliveries_of(tx, row.id))


def deliveries_of(tx: Tx, request_id: str) -> tuple[Delivery, ...]:
    return as_deliveries(tx.rows(_CARDS_OF_ONE, id=request_id))


def get_many(tx: Tx, ids: Collection[str]) -> list[Request]:
    if len(ids) > _FEW:
        return _load(tx, select(requests).where(requests.c.id.in_(ids)))
    for one in ids:
        tx.expect(_GET, id=one)
        _expect_parts(tx, one)
    rows = [row for one in set(ids) for row in tx.rows(_GET, id=one)]
    return [_whole(tx, row) for row in sorted(rows, key=attrgetter("seq"))]


def in_batches(tx: Tx, ids: Sequence[str]) -> Iterator[Request]:
    """`get_many`, for any number of them."""
    for start in range(0, len(ids), _BATCH):
        yield from get_many(tx, ids[start : start + _BATCH])


def overdue(tx: Tx) -> ColumnElement[bool]:
    return (requests.c.status == "pending") & (requests.c.expires_at <= tx.now)


def in_time(tx: Tx) -> ColumnElement[bool]:
    return requests.c.expires_at.is_(None) | (requests.c.expires_at > tx.now)


def submission_of(tx: Tx, request_id: str) -> Submission:
    return jsondata.load(Submission, tx.value(_SUBMISSION, id=request_id))


def expect_to_save(tx: Tx, request_id: str) -> None:
    tx.expect(_FOLLOWERS, id=request_id)


def save(tx: Tx, request: Request) -> tuple[str | None, Any]:
    """Store what answers change. Returns the run that waits for it, and its webhooks' signer."""
    decision = request.decision
    state = {name: value for name in _STATE if (value := getattr(request, name))}
    if request.checks_edits and request.revision > 1:
        state |= {name: getattr(request, name) for name in (*REVISED, "source")}
    change = {
        "status": request.status,
        "revision": request.revision,
        "args": request.args if request.revision > 1 else None,
        "quorum": request.quorum,
        "risk": request.risk,
        "state": state or None,
        "approved_by": list(request.approved_by),
        "decision": decision,
        "decided_at": None if decision is None else decision.decided_at.timestamp(),
    }
    [row] = tx.rows(_FOLLOWERS, id=request.id)
    tx.defer(_SAVE, id=request.id, **change)
    if decision is not None:
        tx.defer(_CLOSE, id=request.id, decided_at=change["decided_at"])
    if request.risk is not None:  # a rule or an edit may just have raised it
        tx.defer(_SET_RISK, id=request.id, risk=request.risk)
    return row.thread, row.signer


def set_deadline(tx: Tx, request_id: str, expires_at: float) -> None:
    tx.update(requests, requests.c.id == request_id, expires_at=expires_at)


def drop_webhooks(tx: Tx, request_id: str) -> None:
    """Forget those that have not been sent, the ones that were given up on too."""
    tx.execute(delete(outbox).where(outbox.c.request_id == request_id, outbox.c.kind == WEBHOOK))


def set_signer(tx: Tx, request_id: str, signer: dict[str, Any]) -> None:
    tx.update(requests, requests.c.id == request_id, signer=signer)


def signer_of(tx: Tx, request_id: str) -> Any:
    return tx.rows(_GET, id=request_id)[0].signer


def thread_of(tx: Tx, request_id: str) -> RunKey | None:
    asked = (requests.c.id == request_id) & (threads.c.id == requests.c.thread)
    row = tx.execute(select(*threads.c["agent", "runner", "thread_id"]).where(asked)).first()
    return None if row is None else RunKey(*row)


def open_in_thread(tx: Tx, thread: str) -> list[str]:
    """The status is tested here. In the query, SQLite would go through every pending request."""
    return [row.id for row in tx.rows(_OPEN_IN_THREAD, thread=thread) if row.status == "pending"]


def progress_of_runs(tx: Tx) -> list[dict[str, Any]]:
    """The `progress` of each unfinished run."""
    return tx.column(select(threads.c.progress).where(threads.c.status.not_in(ENDED)))


def open_since(tx: Tx, moment: float) -> list[str]:
    is_new = (requests.c.status == "pending") & (requests.c.created_at >= moment)
    return tx.column(select(requests.c.id).where(is_new).order_by(requests.c.seq))


def urgency_of(tx: Tx, request_id: str, known: Request | None = None) -> tuple[str, float | None]:
    """Its agent, and its deadline unless it was withdrawn."""
    if known is None:
        [(agent, status, deadline)] = tx.rows(_URGENCY, id=request_id)
    else:
        agent, status = known.agent, known.status
        deadline = known.expires_at and known.expires_at.timestamp()
    return agent, None if status in ("expired", "cancelled") else deadline


def approvers_of(tx: Tx, request_id: str) -> list[Approver]:
    return _approvers(tx.rows(_ASKED_BY_ONE, id=request_id))


def add_approvers(tx: Tx, request_id: str, added: Iterable[Approver]) -> None:
    for person, via in added:
        tx.defer(_ADD_APPROVER, id=request_id, person_id=person, via=via)


def remove_approver(tx: Tx, request_id: str, person: str, via: str | None) -> None:
    rows = (approvers.c.request_id == request_id) & (approvers.c.person_id == person)
    tx.execute(delete(approvers).where(rows if via is None else rows & (approvers.c.via == via)))


def end_history(tx: Tx, person: str, via: str | None) -> None:
    """End their access to closed requests: all of them, or those that asked through one group."""
    rows = (approvers.c.person_id == person) & ~approvers.c.open
    tx.update(approvers, rows if via is None else rows & (approvers.c.via == via), removed=True)


def readable_by(person: str) -> Select[Any]:
    """The ids of the requests that this person may read as one of those asked."""
    theirs = (approvers.c.person_id == person) & ~approvers.c.removed
    return select(approvers.c.request_id).where(theirs)


def may_read(tx: Tx, request_id: str, person: str) -> bool:
    return bool(tx.rows(_READER, id=request_id, person=person))


def open_for(tx: Tx, person: str) -> list[str]:
    """The ids of the pending requests that ask this person, oldest first."""
    return tx.column(_open_for(person))


def each_open_for(tx: Tx, person: str, agent: str) -> Iterator[Request]:
    """One agent's requests among `open_for`. Pages start small, since most callers stop early."""
    # With `concat`, SQLite cannot read all of an agent's and then sort them.
    query = _open_for(person).where(requests.c.agent.concat("") == agent)
    after, size = 0, 1
    while page := tx.execute(query.where(approvers.c.seq > after).limit(size)).all():
        yield from get_many(tx, [row.id for row in page])
        if len(page) < size:
            return
        after, size = page[-1].seq, min(size * 8, _BATCH)


def waiting_for(tx: Tx, person: str) -> dict[str, list[str]]:
    """`open_for` without the overdue, each with those who have approved it."""
    query = _open_for(person).add_columns(requests.c.approved_by).where(in_time(tx))
    return {row.id: row.approved_by for row in tx.execute(query)}


def _open_for(person: str) -> Select[*tuple[Any, ...]]:
    return (
        select(requests.c.id, approvers.c.seq)
        .join_from(approvers, requests, requests.c.id == approvers.c.request_id)
        .where(approvers.c.person_id == person, approvers.c.open)
        .order_by(approvers.c.seq)
        .distinct()
    )


def _load(tx: Tx, query: Select[*tuple[Any, ...]]) -> list[Request]:
    rows = tx.execute(query.order_by(requests.c.seq)).all()
    ids = [row.id for row in rows]
    if not ids:
        return []
    asked = _by_request(tx.execute(_ASKED.where(approvers.c.request_id.in_(ids))))
    cards = _by_request(tx.execute(_CARDS.where(copies.c.request_id.in_(ids))))
    return [_request(row, _approvers(asked[row.id]), as_deliveries(cards[row.id])) for row in rows]


def _by_request(rows: Iterable[Any]) -> defaultdict[str, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.request_id].append(row)
    return grouped


def _approvers(rows: Iterable[Any]) -> list[Approver]:
    return sorted(Approver(row.person_id, row.via) for row in rows)


def as_deliveries(cards: Iterable[Any]) -> tuple[Delivery, ...]:
    latest = {(card.channel, card.address): card for card in cards}
    return tuple(
        Delivery(
            channel=card.channel,
            person=card.person_id,
            status=_DIGEST_STATUSES.get(card.status, card.status),
            error=card.error,
        )
        for card in latest.values()
    )


def _need(stored: Any, asked: Collection[Approver]) -> Need:
    """Load a need, leaving out anyone who has since been removed from the approvers."""
    need = jsondata.load(Need, stored)
    always = (OPERATOR, ANYONE)
    left = [place for place in need.asked if place in asked or place[1] in always]
    return replace(need, asked=tuple(left))


def _request(row: Any, asked: Collection[Approver], deliveries: tuple[Delivery, ...]) -> Request:
    state = row.state or {}
    # The submission has what the agent said of these two, and the policy may have overruled it.
    judged = {"risk": row.risk, "standing": state.get("standing", False)}
    question = jsondata.load(Question, row.submission["question"] | state | judged)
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
        metadata=state.get("metadata", row.submission["metadata"]),
        approvers=tuple(sorted({one.person for one in asked})),
        stand_ins=tuple(StandIn(one.person, one.absent) for one in asked if one.absent),
        quorum=row.quorum,
        approved_by=tuple(row.approved_by),
        deliveries=deliveries,
        decision=None if row.decision is None else jsondata.load(Decision, row.decision),
        checks_edits=row.submission.get("checks_edits", False),
        edit=jsondata.load(ProposedEdit, state["edit"]) if "edit" in state else None,
        needs=tuple(_need(one, asked) for one in state.get("needs", ())),
        notices=state.get("notices", {}),
        source=state.get("source", row.submission.get("source")),
        requested_by=state.get("requested_by"),
        rule=state.get("rule"),
        policy_version=state.get("policy_version"),
        risk_raised=state.get("risk_raised", False),
    )
