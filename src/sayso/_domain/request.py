"""A question, the request that carries it, and the decision that ends it."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from sayso._domain.text import listed
from sayso._domain.words import read_word

T = TypeVar("T")

Kind = Literal["confirm", "choice", "input", "review"]
Move = Literal["approve", "edit", "respond", "reject"]
Outcome = Literal["approved", "rejected", "answered", "expired", "cancelled"]
Status = Literal["pending", "approved", "rejected", "answered", "expired", "cancelled"]


def read_status(typed: str) -> str:
    return read_word(typed, Status, "status")


@dataclass(frozen=True, kw_only=True)
class Question:
    """All that a person is shown and may do, as plain JSON.

    `schema` describes the value of an input question, or the arguments of a review.
    """

    kind: Kind
    question: str
    allow: tuple[Move, ...]
    title: str | None = None
    details: Any = None
    links: tuple[tuple[str, str], ...] = ()
    options: tuple[Any, ...] = ()
    schema: dict[str, Any] | None = None
    action: str | None = None
    args: dict[str, Any] | None = None
    editable: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Decision(Generic[T]):
    """How a request ended. True only when it was approved.

    `value` is None unless the status is `answered`, and `args` unless it is `approved`.
    """

    request_id: str
    status: Outcome
    decided_at: datetime
    value: T = None  # type: ignore[assignment]
    args: dict[str, Any] | None = None
    edited: bool = False
    comment: str | None = None
    by: tuple[str, ...] = ()
    channel: str | None = None

    @property
    def approved(self) -> bool:
        return self.status == "approved"

    def __bool__(self) -> bool:
        return self.approved

    def __str__(self) -> str:
        who = listed(list(self.by))
        sentence = {
            "approved": f"Approved by {who}.",
            "rejected": f"Rejected by {who}.",
            "answered": f"Answered by {who}: {_quote(self.value)}.",
            "expired": "Not approved: the request expired with no decision.",
            "cancelled": "Not approved: the request was cancelled.",
        }[self.status]
        if self.edited:
            sentence = f"Approved by {who} with edited arguments: {_quote(self.args)}."
        return f"{sentence} Comment: {self.comment}" if self.comment else sentence


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One copy of a request. `person` is None for a copy in a shared chat."""

    channel: str
    person: str | None
    status: Literal["pending", "sent", "failed"]
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Request(Question):
    """A stored question, as it stood when it was read.

    `args` are those of the current `revision`, and `original_args` those the agent sent.
    """

    id: str
    agent: str
    status: Status
    revision: int
    created_at: datetime
    expires_at: datetime | None = None
    original_args: dict[str, Any] | None = field(default=None, repr=False)
    key: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    approvers: tuple[str, ...] = ()
    quorum: int = 1
    approved_by: tuple[str, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    decision: Decision[Any] | None = None

    @property
    def reachable(self) -> bool:
        """Whether a copy has reached, or is on its way to, someone who may answer."""
        return any(delivery.status != "failed" for delivery in self.deliveries)
