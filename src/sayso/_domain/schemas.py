"""Checking JSON against a JSON Schema, with reasons that a person can act on."""

import uuid
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from sayso._domain import paths
from sayso._domain.errors import InvalidQuestion
from sayso._domain.limits import MAX_DEPTH
from sayso._domain.people import is_email
from sayso._domain.text import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

_FORMATS: dict[str, tuple[Callable[[str], object], str]] = {
    "date": (lambda text: date.fromisoformat(text).isoformat() == text, "a date like 2026-12-25"),
    "date-time": (datetime.fromisoformat, "a date and time like 2026-12-25T14:30:00Z"),
    "time": (time.fromisoformat, "a time like 14:30"),
    "uuid": (uuid.UUID, "a UUID"),
    "email": (is_email, "an email address"),
    "decimal": (lambda text: Decimal(text).is_finite(), "a number"),
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_HOLDS_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_HOLDS_DATA = ("const", "enum", "default", "examples")


class Problem(NamedTuple):
    path: paths.Path
    reason: str


def subschemas(schema: Any) -> Iterator[Schema]:
    """`schema` and every schema inside it."""
    if isinstance(schema, list):
        for item in schema:
            yield from subschemas(item)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in _HOLDS_SCHEMAS and isinstance(value, dict):
                yield from subschemas(list(value.values()))
            elif keyword not in _HOLDS_DATA:
                yield from subschemas(value)


def check_schema(schema: Schema) -> None:
    """Refuse a schema that is malformed, or that refers to anything outside itself."""
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InvalidQuestion(f"The schema is not valid JSON Schema: {error.message}") from None
    for part in subschemas(schema):
        if "$dynamicRef" in part or ("$id" in part and part is not schema):
            raise InvalidQuestion("A schema cannot use $dynamicRef or a nested $id.")
        _check_references(part, schema, ())


def _check_references(part: Any, root: Schema, seen: tuple[str, ...]) -> None:
    """Follow what applies to one and the same value; a loop there would never end."""
    if not isinstance(part, dict):
        return
    if (reference := part.get("$ref")) is not None:
        if reference in seen or len(seen) > MAX_DEPTH:
            raise InvalidQuestion(f"The schema's $ref {reference!r} leads back to itself.")
        _check_references(_target(reference, root), root, (*seen, reference))
    branches = [*part.get("allOf", ()), *part.get("anyOf", ()), *part.get("oneOf", ())]
    for branch in (*branches, *(part.get(keyword) for keyword in ("not", "if", "then", "else"))):
        _check_references(branch, root, seen)


def _target(reference: Any, root: Schema) -> Any:
    first, *pointer = str(reference).split("/")
    found = paths.get(root, tuple(p.replace("~1", "/").replace("~0", "~") for p in pointer))
    if first != "#" or not isinstance(found, dict | bool):
        raise InvalidQuestion(
            f"The schema's $ref {reference!r} does not point into the schema itself. "
            "Put what it names under $defs."
        )
    return found


def resolve(part: Any, root: Schema) -> Schema:
    """`part` with its `$ref` followed, and with an optional type's one real branch lifted out."""
    if not isinstance(part, dict):
        return {}
    rest = {keyword: value for keyword, value in part.items() if keyword != "$ref"}
    if "$ref" in part:
        target = resolve(_target(part["$ref"], root), root)
        target.pop("title", None)  # it names the type, not the field
        return target | resolve(rest, root)
    for keyword in ("anyOf", "oneOf", "allOf"):
        branches = part.get(keyword, ())
        real = [branch for branch in branches if branch != {"type": "null"}]
        if len(real) == 1:
            del rest[keyword]
            return resolve(real[0], root) | rest | {"nullable": len(branches) > 1}
    return rest


def problems(value: Any, schema: Schema) -> list[Problem]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # An empty registry fetches nothing; without "$schema", references keep these keywords.
    checker = validators.extend(Draft202012Validator, {"format": _check_format})  # type: ignore[no-untyped-call]
    own = {keyword: rule for keyword, rule in schema.items() if keyword != "$schema"}
    return [_explain(error) for error in checker(own, registry=Registry()).iter_errors(value)]


def _check_format(
    validator: Any, name: str, value: Any, schema: Schema
) -> Iterator["ValidationError"]:
    from jsonschema import ValidationError

    if name not in _FORMATS or not isinstance(value, str):
        return
    accepts, description = _FORMATS[name]
    try:
        fits = accepts(value) is not False
    except (ValueError, ArithmeticError):
        fits = False
    if not fits:
        yield ValidationError(f"{value!r} is not {description}")
    elif name == "decimal":
        bounds = {keyword: schema[keyword] for keyword in _BOUNDS if keyword in schema}
        yield from validator.descend(float(value), bounds)


def _explain(error: "ValidationError") -> Problem:
    while error.context:
        branches = [inner for inner in error.context if inner.validator_value != "null"]
        if len({inner.schema_path[0] for inner in branches}) != 1:
            break
        error = branches[0]
    rule: Any = error.validator_value
    reason = {
        "exclusiveMinimum": f"must be more than {rule}",
        "exclusiveMaximum": f"must be less than {rule}",
        "minimum": f"must be at least {rule}",
        "maximum": f"must be at most {rule}",
        "minLength": f"must have at least {rule} characters",
        "maxLength": f"must have at most {rule} characters",
    }.get(str(error.validator), error.message)
    return Problem(tuple(map(str, error.absolute_path)), shorten(reason, 300))
