"""What is recorded about a graph thread between its runs."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

ThreadStatus = Literal["running", "waiting", "finished", "failed", "stalled", "cancelled"]
Order = Literal["retry", "ask_again"]

ENDED = ("finished", "cancelled")
STOPPED = ("failed", "stalled")


@dataclass(frozen=True)
class ThreadKey:
    agent: str
    runner: str
    thread_id: str


@dataclass(frozen=True, kw_only=True)
class ThreadRecord:
    """`progress` belongs to the Runner. `wakes` counts the events that call for another look."""

    key: ThreadKey
    status: ThreadStatus
    error: str | None = None
    order: Order | None = None
    progress: dict[str, Any] = field(default_factory=dict)
    wakes: int = 0
    due: bool = False
    updated_at: datetime | None = None
