"""The options that people are shown: their checks, and the `Question` that they make."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

from sayso._domain import jsondata, spelling, urls
from sayso._domain.content import attachments
from sayso._domain.errors import InvalidQuestion
from sayso._domain.forms import fields, paths, python_types, schemas
from sayso._domain.limits import MAX_OPTIONS
from sayso._domain.requests.display import show
from sayso._domain.requests.request import Kind, Move, Question
from sayso._domain.text import fold, listed, shorten

_LANGUAGE = re.compile(r"[a-z0-9+#.-]{1,32}")


_KIND_OPTIONS: dict[Kind, tuple[str, ...]] = {
    "choice": ("options",),
    "input": ("schema",),
    "review": ("action", "args", "editable", "args_schema"),
}
_MOVES: dict[Kind, tuple[Move, ...]] = {
    "confirm": ("approve", "reject"),
    "choice": ("respond", "reject"),
    "input": ("respond", "reject"),
    "review": get_args(Move),
}


def as_json(value: object, what: str) -> Any:
    try:
        return jsondata.to_json(value)
    except jsondata.NotStorable as error:
        raise InvalidQuestion(f"{what} {error}.") from None


def build_question(text: object, options: Mapping[str, Any]) -> Question:
    if not isinstance(text, str) or not text.strip():
        raise InvalidQuestion("The question must be text, and not empty.")
    kind = _kind(options)
    particular: dict[str, Any] = {}
    if kind == "choice":
        particular = {"options": _choices(options["options"])}
    elif kind == "input":
        particular = {"schema": _input_schema(options["schema"])}
    elif kind == "review":
        particular = _review(options)
    question = Question(
        kind=kind,
        question=as_json(text, "The question"),
        allow=_allowed(kind, options.get("allow"), bool(particular.get("editable"))),
        title=_text(options.get("title"), "title"),
        details=_details(options.get("details")),
        links=_links(options.get("links")),
        formats=_formats(options.get("formats")),
        risk=read_risk(options.get("risk")),
        standing=_standing(options.get("standing"), kind),
        attachments=attachments.read_option(options.get("attachments") or ()),
        **particular,
    )
    _check_format_names(question)
    return question


def _kind(options: Mapping[str, Any]) -> Kind:
    given = {
        kind: name
        for kind, names in _KIND_OPTIONS.items()
        for name in reversed(names)
        if options.get(name) is not None and options[name] is not False
    }
    if len(given) > 1:
        raise InvalidQuestion(f"{listed(list(given.values()))} cannot be combined in one question.")
    return next(iter(given), "confirm")


def _text(value: object, name: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise InvalidQuestion(f"{name} must be text.")
    return as_json(value, name) or None


def _details(value: object) -> Any:
    details = as_json(value, "details")
    if not isinstance(details, str | dict | None):
        raise InvalidQuestion("details must be text, or a dict of labels and values.")
    return details or None


def _names(value: Any, option: str) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not jsondata.is_collection(names) or not all(isinstance(name, str) for name in names):
        raise InvalidQuestion(f"{option} must be a list of text.")
    return list(as_json(names, option))


def _links(value: Any) -> tuple[tuple[str, str], ...]:
    if not value:
        return ()
    if isinstance(value, Mapping):
        labels, addresses = _names(list(value), "links"), _names(list(value.values()), "links")
        pairs = list(zip(labels, addresses, strict=True))
    else:
        pairs = [("Link", url) for url in _names(value, "links")]
    for _, url in pairs:
        if not urls.is_web_address(url.strip()):
            raise InvalidQuestion(f"A link must be an http(s) address, not {shorten(url, 60)!r}.")
    return tuple((label, url.strip()) for label, url in pairs)


def _formats(value: object) -> dict[str, str]:
    if not value:
        return {}
    formats = as_json(value, "formats")
    if not isinstance(formats, dict) or not all(
        isinstance(language, str) and _LANGUAGE.fullmatch(fold(language))
        for language in formats.values()
    ):
        raise InvalidQuestion('formats must give a language for each name: {"command": "bash"}.')
    return {name: fold(language) for name, language in formats.items()}


def _check_format_names(question: Question) -> None:
    """A name that this question lacks is no error by itself: one Runner serves many tools."""
    if not question.formats:
        return
    labelled = question.details if isinstance(question.details, dict) else {}
    names = {*spelling.dotted_names(question.args or {}), *spelling.dotted_names(labelled)}
    names |= {"details"} if isinstance(question.details, str) else set()
    if slip := spelling.find_slip(question.formats, names):
        raise _misspelt("formats", *slip)


def _misspelt(option: str, written: str, meant: str) -> InvalidQuestion:
    return InvalidQuestion(
        f"{option} names {shorten(written, 60)!r}, but the request has {shorten(meant, 60)!r}. "
        f"Correct it, or name both in {option} if they are two things."
    )


def read_risk(value: object) -> Literal["high"] | None:
    word = fold(value) if isinstance(value, str) else value
    if word not in ("high", "normal", "low", None):
        raise InvalidQuestion("risk must be 'high', or else 'normal' or 'low', which mark nothing.")
    return "high" if word == "high" else None


def _standing(value: object, kind: Kind) -> bool:
    if not isinstance(value, bool | None):  # a string such as "no" would count as true
        raise InvalidQuestion("standing must be True or False.")
    if value and kind != "review":
        raise InvalidQuestion("standing needs an action: it offers to allow later calls of that.")
    return bool(value)


def _choices(value: Any) -> tuple[Any, ...]:
    if not jsondata.is_collection(value) or not 1 <= len(value) <= MAX_OPTIONS:
        raise InvalidQuestion(f"options must be a list of 1 to {MAX_OPTIONS} values.")
    choices = tuple(as_json(value, "options"))
    labels = [show(choice) for choice in choices]
    if jsondata.holds_secret(value):
        raise InvalidQuestion("An option cannot be a secret: people have to read it.")
    if repeated := next((label for label in labels if labels.count(label) > 1), None):
        raise InvalidQuestion(f"Two options would both read {shorten(repeated, 60)!r}.")
    return choices


def _input_schema(value: Any) -> schemas.Schema:
    schema = checked_schema(value) if isinstance(value, Mapping) else python_types.schema_of(value)
    if any(part.get("format") == "password" for part in schemas.subschemas(schema)):
        raise InvalidQuestion("A form cannot ask for a secret: answers are stored and shown.")
    fields.check_form(schema)
    return schema


def checked_schema(value: Mapping[str, Any]) -> schemas.Schema:
    schema: schemas.Schema = as_json(value, "The schema")
    schemas.check_schema(schema)
    return schema


def arguments_of(options: Mapping[str, Any]) -> python_types.Arguments:
    """The `args`, with the form that `args_schema` gives them."""
    given, described = options.get("args"), options.get("args_schema")
    arguments = python_types.Arguments.of({} if given is None else given)
    if described is None:
        return arguments
    if not isinstance(described, Mapping) or arguments.model is not None:
        raise InvalidQuestion(
            "args_schema takes a JSON Schema, for args that are a dict. A model in args needs none."
        )
    is_by_name = all(isinstance(part, Mapping) or part == "object" for part in described.values())
    misplaced = [name for name in arguments.values if isinstance(described.get(name), Mapping)]
    if is_by_name and misplaced and "properties" not in described:
        # JSON Schema passes over keywords that it does not know, so this would limit nothing.
        raise InvalidQuestion('In args_schema, put the arguments inside {"properties": {...}}.')
    schema = checked_schema(described)
    return python_types.DescribedArguments(arguments.values, {}, described=schema)


def check_property_names(described: Any, values: Any) -> None:
    """Refuse an `args_schema` with a limit that a misspelt name keeps from applying.

    It is for a schema that someone wrote. One that arrives as JSON may be a tool's own, and the
    slip its model's.
    """
    properties = described.get("properties") if isinstance(described, Mapping) else None
    if not isinstance(properties, Mapping) or not (parts := jsondata.members(values)):
        return
    if slip := spelling.find_slip(list(map(str, properties)), list(map(str, parts))):
        raise _misspelt("args_schema", *slip)
    for name, part in parts.items():
        check_property_names(properties.get(name), part)


def _review(options: Mapping[str, Any]) -> dict[str, Any]:
    action = _text(options.get("action"), "action")
    if action is None:
        raise InvalidQuestion("args and editable need an action: the name of what is to be done.")
    arguments = arguments_of(options)
    args = as_json(arguments.values, "args")
    editable = list(dict.fromkeys(_editable(options.get("editable"), arguments.values, args)))
    return {
        "action": action,
        "args": args,
        "editable": tuple(map(paths.join, editable)),
        "schema": arguments.schema({path[0] for path in editable}),
    }


def _editable(given: Any, values: Mapping[str, Any], args: dict[str, Any]) -> Iterator[paths.Path]:
    if given is True:
        for name, value in values.items():
            yield from _without_secrets((name,), value)
        return
    for name in _names(given or (), "editable"):
        path = paths.locate(name, args)
        if paths.get(args, path) is paths.MISSING:
            raise InvalidQuestion(
                f"editable names {name!r}, which is not an argument that the approver sees. "
                f"Those are: {shorten(listed(list(args)), 200) or 'none'}."
            )
        value = values
        for part in path:
            value = (jsondata.members(value) or {}).get(part)
        if not (open_parts := list(_without_secrets(path, value))):
            raise InvalidQuestion(f"editable names {name!r}, which is a secret.")
        yield from open_parts


def _without_secrets(path: paths.Path, value: Any) -> Iterator[paths.Path]:
    if not jsondata.holds_secret(value):
        yield path
        return
    for name, part in (jsondata.members(value) or {}).items():
        yield from _without_secrets((*path, str(name)), part)


def _allowed(kind: Kind, given: Any, can_edit: bool) -> tuple[Move, ...]:
    possible = [move for move in _MOVES[kind] if move != "edit" or can_edit]
    if given is None:
        return tuple(possible)
    wanted = {fold(name) for name in _names(given, "allow")}
    if not wanted or not wanted <= set(possible):
        needs = " Editing needs editable=." if "edit" in wanted and not can_edit else ""
        raise InvalidQuestion(f"allow must name some of {listed(list(possible))} here.{needs}")
    return tuple(move for move in possible if move in wanted)
