"""Giving a graph its config and context on every resume, with no secret of theirs stored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from sayso._domain.errors import ConfigurationError
from sayso._domain.people import check_name
from sayso._domain.submission import random_id
from sayso._domain.text import listed
from sayso.langgraph._progress import SavedConfig

Config = Mapping[str, Any]

_SECTIONS = ("metadata", "configurable")
_SETTINGS = ("recursion_limit", "max_concurrency", "tags", "run_name")
_NOT_SETTINGS = (*_SECTIONS, "callbacks", "run_id")
_SECRET_WORD = (
    r"(?:(?:api|access|private|secret)?key|token|secret|pass(?:word|wd|phrase)?|pwd|credential"
    r"|auth(?:orization)?|cookie|header|dsn|sig(?:nature)?|jwt|bearer)s?"
)
_SECRET_NAME = re.compile(rf"(?<![a-z]){_SECRET_WORD}(?![a-z])|^__")
# Credentials in an address, a named value, a scheme or a known prefix, or one long random word.
_SECRET_TEXT = re.compile(
    rf"://[^/\s]*@|{_SECRET_WORD}[\"']?\s*[=:]|\b(bearer|basic) |\b(sk|rk|xox.|gh.|whsec)[-_]"
    r"|-----begin|(?=[a-z]{0,23}\d)[a-z\d]{24}",
    re.IGNORECASE,
)
# The checkpoint's metadata has values of its own under these names, or leaves them out.
_NOT_IN_CHECKPOINT = re.compile(r"(source|step|parents|writes|run_id)$|__|checkpoint_|langgraph_")


class Missing(Exception):
    """This process lacks something that the thread was started with."""


@dataclass(frozen=True)
class Given:
    """What one call to the Runner brought along."""

    config: dict[str, Any] = field(default_factory=dict)
    context: Any = None

    def over(self, earlier: "Given") -> "Given":
        context = earlier.context if self.context is None else self.context
        return Given(merged(earlier.config, self.config), context)


def read_call(config: Config | None, context: Any) -> tuple[str, Given]:
    """The thread's id, made up if there is none, and the rest."""
    if not isinstance(config, Mapping | None):
        raise ConfigurationError('config must be a dict: {"configurable": {"thread_id": ...}}.')
    own = merged(config or {})
    configurable = own["configurable"]
    if configurable.get("checkpoint_id") or configurable.get("checkpoint_ns"):
        raise ConfigurationError(
            "The Runner always works on a thread's latest checkpoint. Leave checkpoint_id and "
            "checkpoint_ns out of the config."
        )
    thread_id = configurable.pop("thread_id", None)
    return random_id() if thread_id is None else checked_id(thread_id), Given(own, context)


def checked_id(thread_id: object) -> str:
    """Checked, but not tidied: it has to be the very id that LangGraph uses."""
    check_name(str(thread_id), "thread_id")
    return str(thread_id)


def merged(*configs: Config) -> dict[str, Any]:
    """Later ones win. As in LangGraph, an unknown top-level key belongs in `configurable`."""
    result: dict[str, Any] = {section: {} for section in _SECTIONS}
    for config in configs:
        for name, value in config.items():
            if name in _SECTIONS:
                result[name] |= value or {}
            elif name not in (*_SETTINGS, *_NOT_SETTINGS):
                result["configurable"][name] = value
            elif value is not None:
                result[name] = value
    return result


def to_save(given: Given) -> SavedConfig:
    config = merged(given.config)
    saved = SavedConfig(
        values=merged({name: config[name] for name in _SETTINGS if name in config}),
        has_context=given.context is not None,
    )
    for section in _SECTIONS:
        for name, value in config[section].items():
            is_shadowed = section == "configurable" and config["metadata"].get(name, value) != value
            if type(value) in (str, int, float, bool) and not (
                is_shadowed or _NOT_IN_CHECKPOINT.match(name)
            ):
                saved.in_checkpoint.append([section, name])  # LangGraph has stored it already
            elif _is_harmless({name: value}):
                saved.values[section][name] = value
            else:
                saved.withheld.append([section, name])
    return saved


def _is_harmless(value: Any, under_secret_name: bool = False) -> bool:
    """Plain JSON, in which no text looks like a secret or is named like one."""
    if type(value) is dict:
        return all(
            type(name) is str and _is_harmless(part, under_secret_name or _names_secret(name))
            for name, part in value.items()
        )
    if type(value) is list:
        return all(_is_harmless(item, under_secret_name) for item in value)
    if type(value) is str:
        return not under_secret_name and not _SECRET_TEXT.search(value)
    return value is None or type(value) in (int, bool) or (type(value) is float and isfinite(value))


def _names_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def restore(saved: SavedConfig, metadata: Config, defaults: Given, given: Given) -> Given:
    """`defaults` are the Runner's, and `metadata` is the checkpoint's."""
    recovered = merged(saved.values)
    for section, name in saved.in_checkpoint:
        if name in metadata:
            recovered[section][name] = metadata[name]
    whole = given.over(Given(recovered).over(defaults))
    missing = [
        f"config[{section!r}][{name!r}]"
        for section, name in (*saved.in_checkpoint, *saved.withheld)
        if name not in whole.config[section]
    ] + ["its context"] * (saved.has_context and whole.context is None)
    if missing:
        raise Missing(
            f"It was started with {listed(missing)}, which Sayso does not store. Pass that to "
            "Runner(config=..., context=...), or to the call that resumes the thread."
        )
    return whole
