"""The inbox's lists of requests and notes, newest first."""

from typing import Any

from sqlalchemy import Select, exists, func, select

from sayso._domain.mail import Letter
from sayso._store import notes as facts
from sayso._store.database import Tx
from sayso._store.messages import letter
from sayso._store.requests import readable_by
from sayso._store.tables import approvers, messages, requests

_NOTES_AFTER = "inbox:notes-after:"


def ids(
    tx: Tx, person: str | None, is_open: bool | None, before: str | None, limit: int
) -> list[str]:
    """None is any person, and any state."""
    query = _narrow(tx, select(requests.c.id), person, is_open)
    if before is not None:
        start = select(requests.c.seq).where(requests.c.id == before).correlate(None)
        query = query.where(requests.c.seq < start.scalar_subquery())
    return list(tx.execute(query.order_by(requests.c.seq.desc()).limit(limit)).scalars())


def count_open(tx: Tx, person: str) -> int:
    query = _narrow(tx, select(func.count()).select_from(requests), person, True)
    return tx.execute(query).scalar() or 0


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


def _narrow(tx: Tx, query: Select[Any], person: str | None, is_open: bool | None) -> Select[Any]:
    if person is not None:
        asked = readable_by(person)
        query = query.where(requests.c.id.in_(asked.where(approvers.c.open) if is_open else asked))
    in_time = requests.c.expires_at.is_(None) | (requests.c.expires_at > tx.now)
    still_open = (requests.c.status == "pending") & in_time
    return query if is_open is None else query.where(still_open if is_open else ~still_open)
