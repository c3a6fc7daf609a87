"""The audit trail as an operator reads it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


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


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    """An event has to match all that is given. `since` is inclusive, and `until` is not."""

    request_id: str | None = None
    agent: str | None = None
    person: str | None = None
    events: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Pruned:
    """Of the requests that ended `before`: how many went, and how many are still needed."""

    before: datetime
    removed: int
    kept: int
