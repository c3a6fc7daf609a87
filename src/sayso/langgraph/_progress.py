"""What the Runner stores about a thread. This is a stored format: only add to it."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from sayso._domain import jsondata
from sayso._domain.submission import random_id
from sayso._domain.threads import ENDED, STOPPED, ThreadRecord


@dataclass
class Pause:
    """One interrupt or breakpoint, as it was put to people."""

    requests: list[str]
    # Node names from the top graph down to the one that paused.
    node: list[str]
    # How the payload was read. The answer has to go back the same way.
    dialect: str | None = None
    # The graph may have taken the answer.
    sent: bool = False
    # Why the graph's response schema did not accept the answer.
    refusal: str | None = None


@dataclass
class SavedConfig:
    """The caller's config, less whatever may be secret. Names are [section, key]."""

    values: dict[str, Any] = field(default_factory=dict)
    in_checkpoint: list[list[str]] = field(default_factory=list)
    withheld: list[list[str]] = field(default_factory=list)
    has_context: bool = False


@dataclass
class Progress:
    """One turn: from an input to the graph's end."""

    version: int = 1
    turn: str = field(default_factory=random_id)
    config: SavedConfig = field(default_factory=SavedConfig)
    input_digest: str | None = None
    # The checkpoint before the input, and who gets the turn's input and choice questions.
    base: str | None = None
    ask: str | None = None
    # Until the checkpoint has moved on from `checkpoint`, the graph has not taken the input.
    has_started: bool = False
    checkpoint: str | None = None
    # A call was begun and did not return, so the listed interrupts may be out of date.
    is_dirty: bool = False
    # Calls begun since one last returned, or the checkpoint last moved.
    attempts: int = 0
    # The checkpoint is missing, or holds tasks that LangGraph could mix up.
    is_lost: bool = False
    is_tangled: bool = False
    # A checkpoint whose metadata has the turn's config.
    config_at: str | None = None
    unused_approvals: int = 0
    has_paused: bool = False
    # By slot: an interrupt's id together with the digest of its payload.
    pauses: dict[str, Pause] = field(default_factory=dict)
    # Slots at this checkpoint whose answer the graph has taken.
    spent: list[str] = field(default_factory=list)
    approved_breakpoints: list[str] = field(default_factory=list)
    # Names a breakpoint that the checkpoint alone does not show.
    hold: str | None = None
    # The checkpoint of the last interrupt that was answered, and whether to go back to it.
    answered_at: str | None = None
    rewind: bool = False

    @classmethod
    def of(cls, record: ThreadRecord) -> "Progress":
        return jsondata.load(cls, record.progress)

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = _PROGRESS.dump_python(self)
        return data

    @property
    def request_ids(self) -> list[str]:
        return [request for pause in self.pauses.values() for request in pause.requests]


_PROGRESS = TypeAdapter(Progress)  # many times as fast as `asdict`


def takes_new_input(record: ThreadRecord | None) -> bool:
    """A thread that stopped before it asked anything holds nobody's answer."""
    if record is None or record.status in ENDED:
        return True
    progress = Progress.of(record)
    return record.status in STOPPED and (progress.is_lost or not progress.has_paused)
