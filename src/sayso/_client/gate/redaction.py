"""Keeping secrets and hidden arguments out of the errors and results that are stored."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from sayso._domain import jsondata

# A shorter text turns up by chance, in a result or inside a hidden object.
_TELLING_LENGTH = 8
_DEEPEST = 6


def redacted(text: str, values: Mapping[str, Any], hidden: Collection[str]) -> str:
    for secret in sorted(_spellings(values, hidden, 1), key=len, reverse=True):
        text = text.replace(secret, jsondata.MASK)
    return text


def quotes_secret(data: Any, values: Mapping[str, Any], hidden: Collection[str]) -> bool:
    text = json.dumps(data)
    return any(secret in text for secret in _spellings(values, hidden, _TELLING_LENGTH))


def _spellings(values: Mapping[str, Any], hidden: Collection[str], shortest: int) -> set[str]:
    seen: set[tuple[int, bool]] = set()

    def texts(value: Any, is_hidden: bool, shortest: int, depth: int) -> Iterator[str]:
        if isinstance(value, jsondata.SECRET_TYPES):
            yield from texts(value.get_secret_value(), True, shortest, depth)
        elif isinstance(value, str | bytes | int) and not isinstance(value, bool):
            text = value.decode(errors="ignore") if isinstance(value, bytes) else str(value)
            if is_hidden and len(text) >= shortest:
                yield text
        elif depth < _DEEPEST and (id(value), is_hidden) not in seen:
            seen.add((id(value), is_hidden))
            for part in _parts(value):
                least = _TELLING_LENGTH if is_hidden else shortest
                yield from texts(part, is_hidden, least, depth + 1)

    found = [text for n, value in values.items() for text in texts(value, n in hidden, shortest, 0)]
    return {way for text in found for way in (text, repr(text)[1:-1], json.dumps(text)[1:-1])}


def _parts(value: Any) -> list[Any]:
    """Only of plain containers and records: reading any other object may do I/O."""
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if is_dataclass(value):
        return [getattr(value, field.name, None) for field in fields(value)]
    return list(vars(value).values()) if isinstance(value, BaseModel) else []
