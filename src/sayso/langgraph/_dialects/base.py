"""What a dialect makes of an interrupt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from sayso._domain.request import Decision

# In place of a resume value: the payload has no way to say "no".
NO_REPLY: Any = object()

_QUESTION_KEYS = ("question", "message", "prompt", "description", "instruction", "task")


@dataclass(frozen=True)
class Part:
    """One request. `reply` gets its decision, with values in their Python types."""

    question: str
    options: Mapping[str, Any]
    reply: Callable[[Decision[Any]], Any]
    is_typed: bool = True


@dataclass(frozen=True)
class Reading:
    """`combine` makes the resume value out of the parts' replies."""

    parts: Sequence[Part]
    combine: Callable[[list[Any]], Any] = itemgetter(0)


def review(action: Any, args: Any, moves: Sequence[str]) -> dict[str, Any]:
    """Request options for a call that may be answered with `moves`."""
    can_edit = "edit" in moves and bool(args)
    return {
        "action": action,
        "args": args,
        "editable": can_edit,
        "allow": [move for move in moves if move != "edit" or can_edit],
    }


def text_or(value: object, fallback: str) -> str:
    return value if isinstance(value, str) and value.strip() else fallback


def describe(payload: Any, fallback: str) -> tuple[str, dict[str, Any]]:
    """A payload of no known shape, whole, as a question and request options."""
    if payload is None or isinstance(payload, str):
        return text_or(payload, fallback), {}
    if not isinstance(payload, Mapping):
        return fallback, {"details": {"value": payload}}
    key = next((key for key in _QUESTION_KEYS if text_or(payload.get(key), "")), None)
    rest = {name: value for name, value in payload.items() if key is None or name != key}
    return fallback if key is None else payload[key], {"details": rest} if rest else {}
