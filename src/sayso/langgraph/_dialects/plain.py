"""Payloads of no known shape: a form if there is a response schema, or else as `plain` says."""

from collections.abc import Mapping
from typing import Any, Literal

from sayso._domain.request import Decision
from sayso.langgraph._dialects import inbox
from sayso.langgraph._dialects.base import NO_REPLY, Part, Reading, describe

Plain = Literal["confirm", "text", "inbox"]


def confirm(payload: Any) -> Reading:
    question, options = describe(payload, "Go ahead?")
    return Reading([Part(question, options, bool)])


def form(payload: Any, schema: Any) -> Reading:
    def reply(decision: Decision[Any]) -> Any:
        return decision.value if decision.status == "answered" else NO_REPLY

    question, options = describe(payload, "The agent needs an answer.")
    return Reading([Part(question, options | {"schema": schema, "allow": ["respond"]}, reply)])


def as_inbox(payload: Any, node: str, always_a_list: bool) -> Reading | None:
    args = payload if isinstance(payload, Mapping) else {"value": payload}
    request = {
        "action_request": {"action": node, "args": args},
        "description": describe(payload, "")[0],
    }
    return inbox.read(request, always_a_list)
