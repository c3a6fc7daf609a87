"""Telling the arguments that a framework supplies from those that a model chooses.

Types are known by name, so that no framework has to be imported.
"""

import re
from collections.abc import Collection
from typing import Any, get_args, get_origin

from sayso._domain.jsondata import SECRET_TYPES

_FRAMEWORKS = re.compile(
    r"(pydantic_ai|agents|langchain|langchain_core|langgraph|mcp|fastmcp|google|llama_index)\b"
)
_NAMES = re.compile(
    r"RunContext|RunContextWrapper|ToolContext|Context|RunnableConfig|ToolRuntime|Runtime"
    r"|InjectedToolArg|InjectedState|InjectedStore|InjectedToolCallId|BaseStore"
    r"|BaseCallbackManager|BaseRunManager|SecretStr|SecretBytes"
)
# These may be a user's own types, so by name alone only their values tell.
_COMMON_WORDS = {"Context", "Runtime", "BaseStore"}


def is_injected_type(annotation: Any) -> bool:
    if isinstance(annotation, str):  # a name that was imported only for type checkers
        names = set(re.findall(r"\w+", annotation)) - _COMMON_WORDS
        return any(map(_NAMES.fullmatch, names))
    origin = get_origin(annotation)
    if isinstance(origin, type) and issubclass(origin, Collection):  # its other items are shown
        return False
    parts = [part for part in get_args(annotation) if not isinstance(part, str)]
    return _is_supplied(origin or annotation) or any(map(is_injected_type, parts))


def is_injected_value(value: object) -> bool:
    return _is_supplied(type(value))


def _is_supplied(kind: object) -> bool:
    return any(
        base in SECRET_TYPES
        or (_FRAMEWORKS.match(base.__module__) and _NAMES.fullmatch(base.__name__))
        for base in (kind if isinstance(kind, type) else type(kind)).__mro__
    )
