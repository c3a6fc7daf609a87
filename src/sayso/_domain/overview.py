"""Listings for an operator, in a form that can travel as JSON."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from sayso._domain.threads import Order, ThreadKey, ThreadStatus

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """`next` fetches the following page, and is None on the last."""

    items: tuple[T, ...]
    next: str | None


@dataclass(frozen=True, kw_only=True)
class ThreadSummary:
    """`due` means that it has work for a runner. `requests` has the ids of the open ones."""

    thread_id: str
    agent: str
    runner: str
    status: ThreadStatus
    error: str | None
    order: Order | None
    due: bool
    requests: tuple[str, ...]
    updated_at: datetime

    @property
    def key(self) -> ThreadKey:
        return ThreadKey(self.agent, self.runner, self.thread_id)


@dataclass(frozen=True)
class Backlog:
    """One channel's unsent messages. `error` is that of one of them."""

    queue: str
    waiting: int
    given_up: int
    error: str | None
