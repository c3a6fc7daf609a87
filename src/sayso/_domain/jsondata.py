"""Users' values as plain JSON: bounded, repeatable, with exact numbers and with secrets masked."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr, TypeAdapter
from pydantic_core import to_jsonable_python

from sayso._domain.limits import MAX_BYTES, MAX_DEPTH
from sayso._domain.records import field_names

T = TypeVar("T")

MASK = "**********"
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
TOO_LARGE = f"is larger than {MAX_BYTES // 1024} KB"

_PLAIN = frozenset({type(None), str, int, float, bool, dict, list})
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


class NotStorable(ValueError):
    """The message completes a sentence about the value: "<it> is larger than ..."."""


class Oversized(NotStorable):
    """Over HTTP, an error that is raised while handling this one has the status 413."""


def members(value: object) -> Mapping[Any, Any] | None:
    """The named parts of a mapping, model or dataclass; None for anything else.

    Models are read field by field, so that no serializer can hide a value from the approver.
    """
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel) and not isinstance(value, RootModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def is_collection(value: object) -> bool:
    return isinstance(value, Sequence | Set) and not isinstance(value, str | bytes | bytearray)


def holds_secret(value: Any) -> bool:
    if isinstance(value, RootModel):
        return holds_secret(value.root)
    if (parts := members(value)) is not None:
        return any(map(holds_secret, parts.values()))
    if is_collection(value):
        return any(map(holds_secret, value))
    return isinstance(value, SECRET_TYPES)


def to_json(value: object) -> Any:
    """Convert `value`, giving up with `NotStorable` as soon as it passes a limit."""
    if value is None or (type(value) is str and len(value) < MAX_BYTES):
        return value
    budget = MAX_BYTES

    def convert(value: Any, depth: int) -> Any:
        nonlocal budget
        budget -= len(value) + 1 if isinstance(value, str | bytes) else 1
        if budget < 0:
            raise Oversized(TOO_LARGE)
        if value is None or type(value) is str:
            return value
        if isinstance(value, Enum):
            return convert(value.value, depth)
        if isinstance(value, float) and not math.isfinite(value):
            raise NotStorable(f"holds {value}, which JSON has no number for")
        if isinstance(value, int) and value.bit_length() > 4096:
            raise NotStorable("holds a number with over a thousand digits")
        if isinstance(value, str | int | float):
            return value
        if isinstance(value, SECRET_TYPES):
            return MASK
        if isinstance(value, RootModel):
            return convert(value.root, depth)
        parts = members(value)
        if parts is None and not is_collection(value):
            return convert(_scalar(value), depth)
        if depth >= MAX_DEPTH:
            raise NotStorable(f"is nested more than {MAX_DEPTH} levels deep")
        if parts is None:
            items = [convert(item, depth + 1) for item in value]
            return sorted(items, key=canonical) if isinstance(value, Set) else items
        named = {str(convert(k, depth + 1)): convert(v, depth + 1) for k, v in parts.items()}
        if len(named) != len(parts):
            raise NotStorable("has two keys that read the same as text")
        return named

    return convert(value, 0)


def _scalar(value: object) -> Any:
    problem = NotStorable(f"holds a {type(value).__name__}, which cannot be shown or stored")
    if hasattr(value, "__next__"):  # converting an iterator would use it up
        raise problem
    try:
        return to_jsonable_python(value)
    except ValueError:
        raise problem from None


def check_size(data: Any) -> None:
    if len(_encode_unescaped(data).encode(errors="replace")) > MAX_BYTES:
        raise Oversized(TOO_LARGE)


def canonical(data: Any) -> str:
    return _CANONICAL.encode(data)


def same(one: Any, other: Any) -> bool:
    """JSON equality, in which `true` is not `1`."""
    return canonical(one) == canonical(other)


def alike(one: Any, other: Any) -> bool:
    """`same`, but `40` is `40.0`: a browser that echoes a value cannot keep them apart."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(alike(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(alike, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def fingerprint(data: Any) -> str:
    return hashlib.sha256(canonical(data).encode()).hexdigest()[:32]


@cache
def _adapter(cls: type) -> TypeAdapter[Any]:
    return TypeAdapter(cls)


def dump(record: object) -> Any:
    """One of Sayso's own dataclasses, whose user values are JSON already, as JSON."""
    if type(record) in _PLAIN:
        return record
    if isinstance(record, tuple):
        return [dump(item) for item in record]
    cls: type = type(record)
    if (names := field_names(cls)) is None:
        return record.isoformat() if hasattr(record, "isoformat") else record
    return {
        name: value if type(value := getattr(record, name)) in _PLAIN else dump(value)
        for name in names
    }


def _outer_layer(record: Any) -> Any:
    """One step of `dump`. The encoder, which is written in C, goes through what is inside."""
    cls: type = type(record)
    if (names := field_names(cls)) is None:
        if not hasattr(record, "isoformat"):
            raise TypeError(f"A {cls.__name__} has no JSON form.")
        return record.isoformat()
    fields = getattr(record, "__dict__", {})
    return fields if tuple(fields) == names else {name: getattr(record, name) for name in names}


# Compact JSON text of data that may hold Sayso's dataclasses: the same as that of their `dump`.
encode = json.JSONEncoder(separators=(",", ":"), default=_outer_layer).encode
_encode_unescaped = json.JSONEncoder(
    separators=(",", ":"), default=_outer_layer, ensure_ascii=False
).encode


def load(cls: type[T], data: Any) -> T:
    """The reverse of `dump`. Keys that a later release added are ignored."""
    record: T = _adapter(cls).validate_python(data)  # type: ignore[arg-type]
    return record


class Inexact(ValueError):
    """The number, given as text, would change on its way into a float."""


def as_written(number: float | str) -> Decimal:
    """19.99, and not the binary fraction that stands for it."""
    return Decimal(str(number))


def fits_a_float(number: int | str | Decimal) -> bool:
    try:
        written = Decimal(number)
    except ArithmeticError:  # its exponent is too long even for a Decimal
        return False
    return as_written(float(written)) == written


def exact_float(number: str | Decimal) -> float:
    if not fits_a_float(number):
        raise Inexact(str(number))
    return float(number)
