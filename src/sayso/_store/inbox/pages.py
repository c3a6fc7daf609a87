"""What the inbox's pages read and keep: lists of requests and notes, and the state of forms."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, exists, func, literal, or_, select, tuple_

from sayso._domain.inbox import FormPost
from sayso._domain.messaging import StoredMessage
from sayso._store import kv, messaging
from sayso._store.db.database import Tx
from sayso._store.listing import at_once, leads_index, of_person
from sayso._store.requests import in_time, overdue, readable_by
from sayso._store.tables import approvers, messages, requests, senders, threads, watchers
from sayso._store.tables import notes as kv_rows

FORM_STATE_SECONDS = 86400

_MOST_FLASHES = 40  # for one browser, so that pressing buttons cannot fill the database
_FLASH, _FLASHES_OF, _POSTED = "inbox:step:", "inbox:steps-of:", "inbox:tap:"
_NOTES_AFTER = "inbox:notes-after:"
_NOTES_INHERITED = "inbox:notes-inherited:"

_Part = Select[*tuple[Any, ...]]  # what requests are ordered by, and then their `id`


def ids(
    tx: Tx, person: str | None, is_open: bool | None, before: str | None, limit: int
) -> list[str]:
    """A page of ids, the latest to be asked or to end first. None means any person or state.

    In a list of open requests, those of high risk come before all others.
    """
    if is_open:
        return _open_ids(tx, person, before, limit)
    parts = [select(*requests.c["seq", "id"])] if is_open is None else _ended(tx, person)
    ended_at = func.coalesce(requests.c.decided_at, requests.c.expires_at, 0)
    place: list[Any] = [ended_at, requests.c.seq] if is_open is False else [requests.c.seq]
    start = tx.execute(select(*place).where(requests.c.id == before)).first() if before else None
    if before and start is None:
        return []
    found: list[tuple[Any, ...]] = []
    for part in parts:
        *order, _ = part.selected_columns
        page = part if start is None else part.where(tuple_(*order) < tuple(start))
        found += map(tuple, tx.execute(page.order_by(*(c.desc() for c in order)).limit(limit)))
    return list(dict.fromkeys(row[-1] for row in sorted(found, reverse=True)))[:limit]


def _open_ids(tx: Tx, person: str | None, before: str | None, limit: int) -> list[str]:
    table = requests if person is None else approvers
    are_open = _open(tx, person)
    high = are_open.where(table.c.risk.is_not(None)).add_columns(literal(0))
    others = are_open.where(table.c.risk.is_(None)).add_columns(literal(1))
    parts = [high, others]
    if before:
        start = tx.execute(
            select(*requests.c["risk", "seq"]).where(requests.c.id == before)
        ).first()
        if start is None:
            return []
        is_older = table.c.seq < start.seq
        parts = [high.where(is_older), others] if start.risk else [others.where(is_older)]
    seq, request_id, rank = at_once(parts, limit).c
    return tx.column(select(request_id).order_by(rank, seq.desc()).limit(limit))


def count_open(tx: Tx, person: str, most: int) -> int:
    counted = _open(tx, person).limit(most).subquery()
    return tx.execute(select(func.count()).select_from(counted)).scalar() or 0


# Each of these queries has an index of its own, so a page costs the same however long its list is.
def _open(tx: Tx, person: str | None) -> _Part:
    """Newest first."""
    if person is None:
        is_open = leads_index(tx, requests.c.status, "pending") & in_time(tx)
        order = (requests.c.status.desc(), requests.c.seq.desc())
        return select(*requests.c["seq", "id"]).where(is_open).order_by(*order)
    late = select(requests.c.id).where(overdue(tx))
    # SQLite makes the list once. PostgreSQL would go through a long one again for each row.
    if tx.connection.dialect.name == "sqlite":
        is_in_time: ColumnElement[bool] = approvers.c.request_id.not_in(late)
    else:
        is_in_time = ~late.where(requests.c.id == approvers.c.request_id).exists()
    is_open = approvers.c.open & is_in_time
    return of_person(person, approvers.c.seq).where(is_open).order_by(approvers.c.seq.desc())


def _ended(tx: Tx, person: str | None) -> list[_Part]:
    """The overdue come first, so that one whose expiry is stored meanwhile is not missed."""
    # With `+ 0`, SQLite cannot choose the index that holds every pending request in order.
    late = select(requests.c.expires_at, requests.c.seq + 0, requests.c.id).where(overdue(tx))
    if person is None:
        decided = select(*requests.c["decided_at", "seq", "id"])
        return [late, decided.where(requests.c.decided_at.is_not(None))]
    is_theirs = readable_by(person).where(approvers.c.request_id == requests.c.id).exists()
    theirs = of_person(person, *approvers.c["decided_at", "seq"])
    return [late.where(is_theirs), theirs.where(approvers.c.decided_at.is_not(None))]


def thread_ids(tx: Tx, request_ids: Collection[str]) -> defaultdict[str, list[str]]:
    """By request, the graph threads that made it or wait for it."""
    found = defaultdict(list)
    for table, request_id in ((requests, requests.c.id), (watchers, watchers.c.request_id)):
        query = select(request_id, threads.c.thread_id).where(request_id.in_(request_ids))
        for one, thread_id in tx.execute(query.where(threads.c.id == table.c.thread)):
            found[one].append(thread_id)
    return found


def hand_over_history(tx: Tx, old_id: str, person: str) -> None:
    """The closed requests that `old_id` may read become `person`'s."""
    theirs = (approvers.c.person_id == old_id) & ~approvers.c.open & ~approvers.c.removed
    columns = [literal(person) if c is approvers.c.person_id else c for c in approvers.c]
    insert = tx.insert(approvers).from_select(approvers.c.keys(), select(*columns).where(theirs))
    key = list(approvers.primary_key)
    tx.execute(insert.on_conflict_do_update(index_elements=key, set_={"removed": False}))
    tx.execute(delete(approvers).where(theirs))


def hand_over_allowlists(tx: Tx, old_id: str, person: str) -> None:
    """Move allowlist entries to `person`, unless that id is already allowed or muted itself."""
    for row in tx.execute(select(senders).where(senders.c.sender == old_id)).all():
        own = messaging.sender_policy(tx, row.agent, person)
        if own is None or not (own.is_granted or (own.muted_until or 0) > tx.now):
            said = {"is_granted": row.is_granted, "muted_until": row.muted_until}
            messaging.change_sender_policy(tx, row.agent, person, **said)
    messaging.forget_sender(tx, old_id)


def hand_over_notes(tx: Tx, old_id: str, person: str) -> None:
    """A stored message's recipient never changes, so `person` inherits a range of `old_id`'s."""
    if (last := _last_note(tx, old_id)) is not None:
        inherited = [old_id, kv.get(tx, _NOTES_AFTER + old_id) or 0, last]
        kv.put(tx, _NOTES_INHERITED + person, [*_inherited(tx, person), inherited])


def end_notes(tx: Tx, person: str) -> None:
    """Hide the notes that this id has had so far from whoever takes the id next."""
    if (seq := _last_note(tx, person)) is not None:
        kv.put(tx, _NOTES_AFTER + person, seq)
    tx.execute(delete(kv_rows).where(kv_rows.c.key == _NOTES_INHERITED + person))


def _last_note(tx: Tx, person: str) -> int | None:
    last = select(func.max(messages.c.seq)).where(messages.c.recipient == person)
    return tx.execute(last).scalar()


def _inherited(tx: Tx, person: str) -> list[list[Any]]:
    return kv.get(tx, _NOTES_INHERITED + person) or []


def notes(
    tx: Tx, person: str, groups: list[str], before: str | None, limit: int
) -> list[StoredMessage]:
    """A page of notes, newest first. An agent's replies in a chat are shown only in that chat."""
    other, to, seq = messages.alias(), messages.c.recipient, messages.c.seq
    is_chat = exists().where(other.c.id == messages.c.reply_to, other.c.from_person)
    is_theirs = or_(
        (to == person) & (seq > (kv.get(tx, _NOTES_AFTER + person) or 0)),
        to.in_(groups),
        *(
            (to == was) & seq.between(after + 1, last)
            for was, after, last in _inherited(tx, person)
        ),
    )
    query = select(messages).where(is_theirs, ~is_chat)
    if before is not None:
        query = query.where(seq < select(other.c.seq).where(other.c.id == before).scalar_subquery())
    return [*map(messaging.as_message, tx.execute(query.order_by(seq.desc()).limit(limit)))]


def put_flash(tx: Tx, owner: str, flash_id: str, encrypted: str) -> None:
    """Keep what a form leaves for the page that its browser is redirected to."""
    latest = [*(kv.get(tx, _FLASHES_OF + owner) or ()), _FLASH + flash_id]
    tx.execute(delete(kv_rows).where(kv_rows.c.key.in_(latest[:-_MOST_FLASHES])))
    kv.put(tx, _FLASHES_OF + owner, latest[-_MOST_FLASHES:], FORM_STATE_SECONDS)
    kv.put(tx, _FLASH + flash_id, encrypted, FORM_STATE_SECONDS)


def flash(tx: Tx, flash_id: str) -> str | None:
    row = tx.first(kv_rows, kv_rows.c.key == _FLASH + flash_id, kv_rows.c.expires_at > tx.now)
    return None if row is None else row.value


def record_post(tx: Tx, post: FormPost) -> bool:
    """False for a repeat. Call it in the transaction that acts, so a failure can be retried."""
    if not kv.is_first_sighting(tx, f"{_POSTED}{post.page}:{post.form}", FORM_STATE_SECONDS):
        return False
    kv.put(tx, _POSTED + post.page, post.form, FORM_STATE_SECONDS)
    return True


def last_post(tx: Tx, page: str) -> str | None:
    """The digest of the form that last took effect from this page."""
    form: str | None = kv.get(tx, _POSTED + page)
    return form
