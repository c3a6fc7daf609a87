"""What a gate needs to know about one call, whatever kind of thing is called."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sayso._client.gate.injected import is_injected_value
from sayso._client.gate.redaction import redacted
from sayso._domain import jsondata, pytypes, schemas
from sayso._domain.calls import Call, Outcome
from sayso._domain.errors import InvalidQuestion
from sayso._domain.pytypes import Arguments, DescribedArguments
from sayso._domain.text import shorten

_ERROR_LENGTH = 2000


@dataclass(frozen=True)
class Parameters:
    """What is declared about a callable's arguments. `described` stands in for `types`."""

    types: Mapping[str, Any]
    hidden: Collection[str]
    with_secrets: Collection[str]
    described: schemas.Schema | None = None

    @classmethod
    def of(cls, annotations: Mapping[str, Any], hidden: Collection[str]) -> "Parameters":
        """An argument whose type makes no form keeps the type of its value instead."""
        types, with_secrets = {}, []
        for name, annotation in annotations.items():
            if name not in hidden and annotation is not Any and not isinstance(annotation, str):
                with suppress(InvalidQuestion):
                    schema = pytypes.schema_of(pytypes.typed_dict("Argument", {name: annotation}))
                    types[name] = annotation
                    if any(part.get("writeOnly") for part in schemas.subschemas(schema)):
                        with_secrets.append(name)
        return cls(types, hidden, with_secrets)


class Invocation(ABC):
    """`values` has every argument by name, hidden ones too."""

    def __init__(self, parameters: Parameters, values: Mapping[str, Any]) -> None:
        self.parameters = parameters
        self.values = dict(values)

    def visible(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.values.items()
            if name not in self.parameters.hidden and not is_injected_value(value)
        }

    def snapshot(self) -> Arguments:
        """A copy that is safe to show, and that the caller can no longer change."""
        values = {name: self._copy(name, value) for name, value in self.visible().items()}
        if self.parameters.described is not None:
            return DescribedArguments(values, {}, described=self.parameters.described)
        return Arguments(values, self.parameters.types)

    def _copy(self, name: str, value: Any) -> Any:
        if name in self.parameters.with_secrets:  # given as plain JSON, it would not be masked
            try:
                value = TypeAdapter(self.parameters.types[name]).validate_python(value)
            except ValidationError as error:
                raise InvalidQuestion(str(pytypes.refusal(error, name))) from None
        try:
            jsondata.to_json(value)
        except jsondata.NotStorable as error:
            raise InvalidQuestion(
                f"The argument {name} {error}. If approvers need not see it, use hide=[{name!r}]."
            ) from None
        try:
            return copy.deepcopy(value)
        except (TypeError, copy.Error):
            raise InvalidQuestion(
                f"The argument {name} cannot be copied, so it could change after it was approved. "
                "Pass plain data, such as a dict or a list."
            ) from None

    def describe(self, error: Exception) -> str:
        """Without the secrets that it may quote, which go before it is cut to length."""
        hidden = self.values.keys() - self.visible().keys()
        message = redacted(str(error), self.values, hidden)
        return shorten(f"{type(error).__name__}: {message}", _ERROR_LENGTH)

    def check(self, approved: Mapping[str, Any]) -> None:  # noqa: B027
        """Raises `InvalidAnswer` if the arguments do not fit together."""

    @abstractmethod
    async def run(self, approved: Mapping[str, Any]) -> Any:
        """Call it, with `approved` in place of those arguments."""

    @abstractmethod
    def pack(self, result: Any) -> Outcome:
        """Raises `NotStorable`."""

    @abstractmethod
    def unpack(self, call: Call) -> Any: ...
