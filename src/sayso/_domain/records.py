"""Copying and taking apart Sayso's own dataclasses, without going through each field in Python.

A request has over forty fields, and is copied or written out several times for each answer.
"""

import dataclasses
from functools import cache
from typing import TYPE_CHECKING, Any


@cache
def field_names(cls: type) -> tuple[str, ...] | None:
    """None if it is no dataclass."""
    if not dataclasses.is_dataclass(cls):
        return None
    return tuple(field.name for field in dataclasses.fields(cls))


if TYPE_CHECKING:  # mypy checks the names and the types of the changes only for this function
    from dataclasses import replace as replace
else:

    def replace(record: Any, /, **changes: Any) -> Any:
        """`dataclasses.replace`, for a class with no `__post_init__` and no `cached_property`."""
        copy = object.__new__(type(record))
        fields = vars(copy)
        fields.update(vars(record), **changes)
        if len(fields) > len(vars(record)):
            unknown = sorted(changes.keys() - vars(record).keys())
            raise TypeError(f"{type(record).__name__} has no field {unknown[0]!r}.")
        return copy
