"""Recognising a graph's input or an interrupt's payload again, without keeping it."""

from collections.abc import Set
from typing import Any

from langchain_core.messages import BaseMessage

from sayso._domain import jsondata


def digest(value: object) -> str:
    return jsondata.fingerprint(_plain(value))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if (parts := jsondata.members(value)) is not None:
        # LangGraph gives a message a random id, in the caller's own object too.
        is_message = isinstance(value, BaseMessage) or {"role", "content"} <= parts.keys()
        return {str(k): _plain(v) for k, v in parts.items() if not (is_message and k == "id")}
    if jsondata.is_collection(value):
        items = [_plain(item) for item in value]
        return sorted(items, key=jsondata.canonical) if isinstance(value, Set) else items
    return str(value)
