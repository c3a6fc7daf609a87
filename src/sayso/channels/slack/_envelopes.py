"""The parts of Slack's interactions that Sayso reads. Anything of another shape is dropped."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from sayso._domain.text import one_line, shorten

Purpose = Literal["edit", "respond", "reason"]
Action = Literal["approve", "reject", "option"] | Purpose

FORM_ID = "sayso:form"

_ACTION = re.compile(r"sayso:(approve|reject|option|edit|respond|reason):([0-9]{1,3})")
_PLACE = re.compile(r"(\w{1,24}):(edit|respond|reason):([0-9]{1,3})", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Press:
    """A button on a message. It is stored as it is, so it holds no token and no reply address."""

    user: str
    name: str | None
    copy_id: str
    action: Action
    index: int
    channel: str
    ts: str


@dataclass(frozen=True, kw_only=True)
class Submission:
    """One page of a modal. `values` has each block's text, date or index of the picked option."""

    user: str
    name: str | None
    copy_id: str
    purpose: Purpose
    page: int
    modal_id: str
    values: dict[str, str]


def action_id(action: Action, index: int) -> str:
    return f"sayso:{action}:{index}"


def place(copy_id: str, purpose: Purpose, page: int) -> str:
    return f"{copy_id}:{purpose}:{page}"


def read(payload: Any) -> Press | Submission | None:
    match payload:
        case {
            "type": "block_actions",
            "user": {"id": str(user)},
            "container": {"channel_id": str(channel), "message_ts": str(ts)},
            "actions": [{"action_id": str(given), "value": str(copy_id)}],
        } if (button := _ACTION.fullmatch(given)) and re.fullmatch(r"\w{1,24}", copy_id, re.ASCII):
            action: Any = button[1]
            return Press(
                user=user,
                name=_name(payload["user"]),
                copy_id=copy_id,
                action=action,
                index=int(button[2]),
                channel=channel,
                ts=ts,
            )
        case {
            "type": "view_submission",
            "user": {"id": str(user)},
            "view": {
                "id": str(modal_id),
                "callback_id": str(form_id),
                "private_metadata": str(given),
                "state": {"values": dict(state)},
            },
        } if form_id == FORM_ID and (where := _PLACE.fullmatch(given)):
            purpose: Any = where[2]
            return Submission(
                user=user,
                name=_name(payload["user"]),
                copy_id=where[1],
                purpose=purpose,
                page=int(where[3]),
                modal_id=modal_id,
                values={block: _value(inputs) for block, inputs in state.items()},
            )
    return None


def _name(user: dict[str, Any]) -> str | None:
    return shorten(one_line(str(user.get("name") or user.get("username") or "")), 64) or None


def _value(inputs: Any) -> str:
    match inputs:
        case {
            "input": {"value": str(text)}
            | {"selected_date": str(text)}
            | {"selected_option": {"value": str(text)}}
        }:
            return text
    return ""
