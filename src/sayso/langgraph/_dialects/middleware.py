"""LangChain's `HumanInTheLoopMiddleware`, batched or one call at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.types import Interrupt

from sayso._domain import schemas
from sayso._domain.pytypes import DescribedArguments
from sayso._domain.request import Decision
from sayso.langgraph._dialects.base import NO_REPLY, Part, Reading, review, text_or

_MOVES = ("approve", "edit", "respond", "reject")


def read(interrupt: Interrupt) -> Reading | None:
    payload = interrupt.value
    if not isinstance(payload, Mapping):
        return None
    if payload.get("type") == "tool_approval" and isinstance(interrupt.response_schema, dict):
        return Reading([_per_call(payload, interrupt.response_schema)])
    actions, configs = payload.get("action_requests"), payload.get("review_configs")
    if not actions or not isinstance(actions, list) or not isinstance(configs, list):
        return None
    by_name = {config.get("action_name"): config for config in configs}
    if [action["name"] for action in actions] != [config.get("action_name") for config in configs]:
        configs = [by_name.get(action["name"], {}) for action in actions]
    parts = [
        _part(action, config.get("allowed_decisions", ()), config.get("args_schema"))
        for action, config in zip(actions, configs, strict=True)
    ]
    return Reading(parts, lambda decisions: {"decisions": decisions})


def _per_call(payload: Mapping[str, Any], schema: schemas.Schema) -> Part:
    def field(part: Any, name: str) -> schemas.Schema:
        return schemas.resolve(
            schemas.resolve(part, schema).get("properties", {}).get(name), schema
        )

    branches = {field(branch, "type").get("const"): branch for branch in _branches(schema)}
    args_schema = field(field(branches.get("edit"), "edited_action"), "args")
    return _part(payload, list(branches), args_schema | {"$defs": schema.get("$defs", {})})


def _branches(schema: schemas.Schema) -> list[Any]:
    return schema.get("oneOf") or schema.get("anyOf") or [schema]


def _part(action: Mapping[str, Any], allowed: Sequence[Any], args_schema: Any) -> Part:
    name, args = action["name"], action.get("args") or {}

    def reply(decision: Decision[Any]) -> Any:
        if decision.status == "answered":
            return {"type": "respond", "message": decision.value}
        if not decision.approved:
            reason = decision.comment if decision.status == "rejected" else None
            refusal = {"type": "reject", "message": reason or str(decision)}
            return refusal if "reject" in allowed else NO_REPLY
        if decision.edited or "approve" not in allowed:
            return {"type": "edit", "edited_action": {"name": name, "args": decision.args}}
        return {"type": "approve"}

    options = review(name, args, [move for move in _MOVES if move in allowed])
    if args_schema and args_schema.get("properties"):
        options["args"] = DescribedArguments(args, {}, described=args_schema)
    # The default description repeats the call, and would show old values after an edit.
    description = text_or(action.get("description"), "").partition(f"\n\nTool: {name}\nArgs: ")[0]
    return Part(text_or(description, f"Run {name}?"), options, reply)
