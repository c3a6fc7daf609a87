"""Arguments whose form comes from a JSON Schema instead of from Python types."""

from dataclasses import dataclass
from typing import Any

from sayso._domain.pytypes import Arguments
from sayso._domain.question import checked_schema
from sayso._domain.schemas import Schema


@dataclass(frozen=True)
class DescribedArguments(Arguments):
    described: Schema | None = None

    def schema(self, editable: set[str]) -> Schema | None:
        return checked_schema(self.described) if self.described else None

    def restore(self, approved: dict[str, Any]) -> dict[str, Any]:
        return approved  # the schema has checked them, and may allow 12.5 where the value was 12
