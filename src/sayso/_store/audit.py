"""The append-only trail of who was asked what, who answered, and what came of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select

from sayso._domain.request import Request
from sayso._store.database import Tx, as_datetime
from sayso._store.tables import audit


@dataclass(frozen=True)
class Event:
    id: int
    at: datetime
    event: str
    request_id: str | None
    agent: str | None
    person: str | None
    channel: str | None
    data: dict[str, Any]


def record(
    tx: Tx,
    event: str,
    request: Request | None = None,
    *,
    agent: str | None = None,
    person: str | None = None,
    channel: str | None = None,
    **data: Any,
) -> None:
    row = {
        "at": tx.now,
        "event": event,
        "request_id": request.id if request else None,
        "agent": request.agent if request else agent,
        "person": person,
        "channel": channel,
        "data": {name: value for name, value in data.items() if value is not None},
    }
    tx.execute(audit.insert(), row)


def of_request(tx: Tx, request_id: str) -> list[Event]:
    rows = tx.execute(select(audit).where(audit.c.request_id == request_id).order_by(audit.c.id))
    return [Event(row.id, as_datetime(row.at), *row[2:]) for row in rows]
