"""Checking that a response or an edit fits its question.

A user's schema and validators can take seconds, and inside a write transaction they would hold up
every other writer. But what to check is known only once the transaction has read the request. So:

1. The transaction calls `problems_of`, which has no result yet and raises `CheckNeeded`.
2. `Store.write` rolls back, runs the check, and keeps the result.
3. The transaction runs again from the start, and this time `problems_of` returns that result.

If the request changed in between, the check has another key and the steps repeat. So an answer is
always judged by what is stored when it commits.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from sayso._domain import jsondata
from sayso._domain.errors import InvalidAnswer
from sayso._domain.forms import paths, python_types, schemas
from sayso._domain.forms.fields import Field, answer_fields, field_at, label_at
from sayso._domain.forms.paths import Problem
from sayso._domain.requests.display import show
from sayso._domain.requests.request import Question, Request
from sayso._domain.text import listed, one_line, shorten

_NO_SECRETS = "An answer cannot hold a secret: answers are stored and shown."

# Inside a write transaction: what each check returned or raised, by its key. Otherwise None.
check_results: ContextVar[dict[str, list[Problem] | InvalidAnswer] | None]
check_results = ContextVar("check_results", default=None)


class CheckNeeded(BaseException):
    """Aborts the transaction. It is no `Exception`, so that no handler takes it for a failure."""

    def __init__(self, key: str, check: Callable[[], list[Problem]]) -> None:
        self.key, self._check = key, check

    def run(self) -> list[Problem] | InvalidAnswer:
        try:
            return self._check()
        except InvalidAnswer as refusal:  # raised again in the transaction, which may handle it
            return refusal


def storable(value: object, what: str) -> Any:
    """`value` as JSON within the size limits. `what` names it in the error."""
    try:
        data = jsondata.to_json(value)
        jsondata.check_size(data)
    except jsondata.NotStorable as error:
        raise InvalidAnswer(f"{what} {error}.") from None
    return data


def checked_value(question: Question, value: object) -> Any:
    """The JSON to store for a Respond."""
    data = storable(value, "The answer")
    if jsondata.holds_secret(value):
        raise InvalidAnswer(_NO_SECRETS)
    if question.kind == "choice":
        return _chosen(question, data)
    if isinstance(data, str) and not data.strip():
        raise InvalidAnswer("The answer is empty.")
    if question.kind != "input" or question.schema is None:
        if not isinstance(data, str):
            raise InvalidAnswer("A response to this request must be text.")
        return data
    _refuse(problems_of(data, question), question)
    for field in answer_fields(question):
        if (given := paths.get(data, field.path)) is not paths.MISSING:
            data = paths.put(data, field.path, _same_kind(given, field))
    return data


def _chosen(question: Question, data: Any) -> Any:
    for matches in (jsondata.same, jsondata.alike):
        for option in question.options:
            if matches(data, option):
                return option
    options = listed([one_line(show(option)) for option in question.options], "or")
    raise InvalidAnswer(f"The answer must be one of the options: {shorten(options, 200)}.")


def edited_args(question: Question, edits: object) -> dict[str, Any]:
    """The question's arguments with `edits` applied.

    `edits` may name only what changes, nested or by dotted names, or repeat all the arguments.
    """
    if not isinstance(given := storable(edits, "The edit"), dict):
        raise InvalidAnswer("args must be a dict of argument names and their new values.")
    before = after = question.args or {}
    editable = [paths.split(name) for name in question.editable]
    for name, value in given.items():
        for path, new in _changes(paths.locate(name, before), value, before, editable):
            if jsondata.MASK in jsondata.canonical(new) and jsondata.holds_secret(edits):
                raise InvalidAnswer(_NO_SECRETS, paths.join(path))
            after = paths.put(after, path, _same_kind(new, field_at(question, path)))
    if question.schema is not None:
        # The agent's own arguments may already break the schema; that is not the person's doing.
        inherited = [
            problem
            for problem in problems_of(before, question)
            if not problem.path or paths.get(before, problem.path) == paths.get(after, problem.path)
        ]
        _refuse([one for one in problems_of(after, question) if one not in inherited], question)
    return dict(storable(after, "The edit"))


def _changes(
    path: paths.Path, value: Any, args: Mapping[str, Any], editable: list[paths.Path]
) -> Iterator[tuple[paths.Path, Any]]:
    old = paths.get(args, path)
    if old is not paths.MISSING and jsondata.alike(old, value):
        return
    is_inside = any(paths.within(path, name) for name in editable)
    if path in editable or (is_inside and old is not paths.MISSING):
        yield path, value
    elif isinstance(value, dict) and isinstance(old, dict):
        for name, part in value.items():
            yield from _changes((*path, name), part, args, editable)
    else:
        names = listed([paths.join(name) for name in editable]) or "nothing"
        raise InvalidAnswer(
            f"{shorten(one_line(paths.join(path)), 60)} cannot be edited. "
            f"Editable: {shorten(one_line(names), 200)}.",
            paths.join(path),
        )


def _same_kind(value: Any, field: Field) -> Any:
    """JSON does not tell 40 from 40.0, but the agent's code does."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if field.kind == "integer" and value == int(value):
        return int(jsondata.as_written(value))
    if field.kind == "number" and abs(value) < 2**53:
        return float(value)
    return str(value) if field.kind == "decimal" else value


def problems_of(value: Any, question: Question) -> list[Problem]:
    schema, request_id = question.schema or {}, question.id if isinstance(question, Request) else ""
    # An input is converted to the Python type that it was asked in, with no further check.
    has_floats = question.kind == "input" and str(schema.get("$comment")).startswith("Python: ")

    def check() -> list[Problem]:
        found = schemas.problems(value, schema, has_floats=has_floats)
        return found + python_types.type_problems(value, schema, request_id)

    if (results := check_results.get()) is None:
        return check()
    if (key := json.dumps([request_id, schema, value])) not in results:
        raise CheckNeeded(key, check)
    if isinstance(result := results[key], InvalidAnswer):
        raise result
    return result


def explain(problem: Problem, question: Question) -> str:
    """The problem as a sentence that starts with its field's label."""
    label = label_at(question.schema or {}, problem.path)
    return one_line(f"{label}: {problem.reason}".removesuffix(".") + ".")


def _refuse(problems: list[Problem], question: Question) -> None:
    if problems:
        raise InvalidAnswer(explain(problems[0], question), paths.join(problems[0].path) or None)
