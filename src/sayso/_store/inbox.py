"""The inbox's lists of requests and notes, newest first."""

from typing import get_args

from sqlalchemy import Select, exists, func, select

from sayso._domain.mail import Letter
from sayso._domain.request import Status
from sayso._store import notes as facts
from sayso._store.database import Tx
from sayso._store.messages import letter
from sayso._store.requests import in_time, overdue, readable_by
from sayso._store.tables import approvers, messages, requests

_NOTES_AFTER = "inbox:notes-after:"

_Part = Select[int, str]  # requests' `seq` and `id`


def ids(
    tx: Tx, person: str | None, is_open: bool | None, before: str | None, limit: int
) -> list[str]:
    """None is any person, and any state."""
    start = select(requests.c.seq).where(requests.c.id == before).correlate(None)
    parts = [_open(tx, person)] * (is_open is not False) + _ended(tx, person) * (not is_open)
    found: dict[int, str] = {}
    for part in parts:
        seq = part.selected_columns[0]
        page = part if before is None else part.where(seq < start.scalar_subquery())
        found.update(tx.execute(page.order_by(seq.desc()).limit(limit)).all())
    return [found[seq] for seq in sorted(found, reverse=True)[:limit]]


def count_open(tx: Tx, person: str, most: int) -> int:
    counted = _open(tx, person).limit(most).subquery()
    return tx.execute(select(func.count()).select_from(counted)).scalar() or 0


# Each of these queries has an index of its own, so a page costs the same however long its list is.
def _open(tx: Tx, person: str | None) -> _Part:
    if person is None:
        return _with_status("pending").where(in_time(tx))
    late = select(requests.c.id).where(overdue(tx))
    return _theirs(person).where(approvers.c.open, approvers.c.request_id.not_in(late))


def _ended(tx: Tx, person: str | None) -> list[_Part]:
    # With `+ 0`, SQLite cannot choose the index that holds every pending request in order.
    late = select(requests.c.seq + 0, requests.c.id).where(overdue(tx))
    if person is None:
        return [late, *(_with_status(one) for one in get_args(Status) if one != "pending")]
    is_theirs = readable_by(person).where(approvers.c.request_id == requests.c.id).exists()
    return [late.where(is_theirs), _theirs(person).where(~approvers.c.open)]


def _with_status(status: str) -> _Part:
    return select(requests.c.seq, requests.c.id).where(requests.c.status == status)


def _theirs(person: str) -> _Part:
    """One may be asked both by name and through a group."""
    return readable_by(person).with_only_columns(approvers.c.seq, approvers.c.request_id).distinct()


def end_notes(tx: Tx, person: str) -> None:
    """What has been written to this id so far is not for whoever has it next."""
    last = select(func.max(messages.c.seq)).where(messages.c.recipient == person)
    if (seq := tx.execute(last).scalar()) is not None:
        facts.put(tx, _NOTES_AFTER + person, seq)


def notes(tx: Tx, person: str, groups: list[str], before: str | None, limit: int) -> list[Letter]:
    """Without an agent's replies in a chat, which belong there."""
    other = messages.alias()
    is_chat = exists().where(other.c.id == messages.c.reply_to, other.c.from_person)
    is_recent = messages.c.seq > (facts.get(tx, _NOTES_AFTER + person) or 0)
    is_theirs = ((messages.c.recipient == person) & is_recent) | messages.c.recipient.in_(groups)
    query = select(messages).where(is_theirs, ~is_chat)
    if before is not None:
        start = select(other.c.seq).where(other.c.id == before)
        query = query.where(messages.c.seq < start.scalar_subquery())
    return [*map(letter, tx.execute(query.order_by(messages.c.seq.desc()).limit(limit)))]
