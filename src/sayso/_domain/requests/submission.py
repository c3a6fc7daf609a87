"""The options of a request: their types, their checks, and the `Submission` that they make.

To add an option, give it a line in `RequestOptions`, and a field of `Submission` with an `_Option`
that names its check. It is then checked, stored, and sent by remote clients. An option that people
are shown is a field of `Question` instead, which `question_options.py` fills in.
"""

import copy
import difflib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from sayso._domain import jsondata, urls
from sayso._domain.calls.values import Validated
from sayso._domain.errors import InvalidQuestion
from sayso._domain.forms import python_types
from sayso._domain.limits import MAX_APPROVERS, MAX_SECONDS, MIN_REMINDER_SECONDS
from sayso._domain.people import Person, check_name, is_email, read_email
from sayso._domain.requests.decision import Decision
from sayso._domain.requests.question_options import (
    arguments_of,
    as_json,
    build_question,
    check_property_names,
)
from sayso._domain.requests.request import Question
from sayso._domain.text import fold

DEFAULT_EXPIRY = 7 * 86400
_BYTE_TO_LETTER = b"abcdefghijklmnopqrstuvwxyz234567" * 8
_ANY_ID = re.compile(r"\w{1,64}")

Seconds = float | timedelta
Recipients = str | Person | Sequence[str | Person]


class RequestOptions(TypedDict, total=False):
    """The options of `submit` and `ask`, each with its description for the HTTP API."""

    options: Annotated[Sequence[Any] | None, "Choose one of these, 100 at most."]
    schema: Annotated[Any, "Ask for a typed value or a form. Over HTTP, a JSON Schema."]
    action: Annotated[str | None, "Review a call to this action."]
    args: Annotated[Any, "The call's arguments, by name."]
    args_schema: Annotated[Mapping[str, Any] | None, "A JSON Schema for edits."]
    editable: Annotated[bool | Sequence[str] | None, "The arguments that can be edited."]
    allow: Annotated[Sequence[str] | None, "Some of approve, edit, respond and reject."]
    title: Annotated[str | None, "A heading."]
    details: Annotated[str | Mapping[str, Any] | None, "Text, or labels and their values."]
    links: Annotated[str | Sequence[str] | Mapping[str, str] | None, "Web addresses, by label."]
    formats: Annotated[Mapping[str, str] | None, "Languages, by argument or detail: shown as code."]
    attachments: Annotated[Sequence[Any] | None, "Files. Over HTTP, replies of `/v1/attachments`."]
    risk: Annotated[str | None, "`high` marks it, and has people confirm an approval."]
    standing: Annotated[bool | None, "Offer to always allow such calls."]
    metadata: Annotated[Mapping[str, Any] | None, "For the caller. People do not see it."]
    to: Annotated[Recipients | None, "People or groups. Without it, the default approvers."]
    quorum: Annotated[int | Literal["all"], "Approvals needed, from different people."]
    requested_by: Annotated[str | None, "The person on whose behalf it asks. They cannot approve."]
    expires_in: Annotated[Seconds | None, "Seconds until it expires: a week, or never if null."]
    remind_every: Annotated[Seconds | None, "Seconds between reminders, at least 60."]
    escalate_after: Annotated[Seconds | None, "Seconds until `escalate_to` is asked too."]
    escalate_to: Annotated[Recipients | None, "Who is added after `escalate_after`."]
    key: Annotated[str | None, "Idempotency key, scoped to the agent."]
    require_reachable: Annotated[bool, "Refuse if nobody asked has a channel."]
    callback_url: Annotated[str | None, "Gets a signed webhook however the request ends."]
    on_approved_url: Annotated[str | None, "Gets a signed webhook on an approval."]
    on_rejected_url: Annotated[str | None, "Gets a signed webhook on a rejection."]
    on_expired_url: Annotated[str | None, "Gets a signed webhook on expiry."]


def random_id(length: int = 16) -> str:
    return os.urandom(length).translate(_BYTE_TO_LETTER).decode()


def new_request_id() -> str:
    return f"req_{random_id()}"


def is_id(text: str, prefix: str) -> bool:
    """Whether it has the form of a new id: `prefix` and a `random_id`."""
    return bool(re.fullmatch(rf"{prefix}[a-z2-7]{{16}}", text))


def could_be_id(text: str) -> bool:
    """Whether it is safe to look up: a database driver refuses some text."""
    return bool(_ANY_ID.fullmatch(text))


def seconds(value: object, name: str) -> float | None:
    if value is None:
        return None
    length = value.total_seconds() if isinstance(value, timedelta) else value
    if (
        isinstance(length, bool)
        or not isinstance(length, int | float)
        or not 0 < length <= MAX_SECONDS
    ):
        raise InvalidQuestion(
            f"{name} must be a timedelta or a number of seconds, above zero and under 100 years."
        )
    return float(length)


def _reminder_interval(value: object, option: str) -> float | None:
    interval = seconds(value, option)
    if interval is not None and interval < MIN_REMINDER_SECONDS:
        raise InvalidQuestion(f"{option} must be at least {MIN_REMINDER_SECONDS} seconds.")
    return interval


def _url(value: object, option: str) -> str | None:
    """Takes the URL objects of Pydantic and of web frameworks too."""
    if value is None:
        return None
    if isinstance(value, jsondata.SECRET_TYPES):
        raise InvalidQuestion(f"{option} has to be stored, and a secret never is. Give it as text.")
    try:
        urls.parse_url(url := str(value).strip())
    except urls.BadUrl as problem:
        raise InvalidQuestion(f"{option} {problem}.") from None
    return url


def _name(value: object, option: str) -> str | None:
    return None if value is None else check_name(value, option, InvalidQuestion)


def _metadata(value: object, option: str) -> dict[str, Any]:
    if not isinstance(metadata := as_json(value or {}, option), dict):
        raise InvalidQuestion(f"{option} must be a dict.")
    return metadata


def _quorum(value: Any, option: str) -> int | Literal["all"]:
    if isinstance(value, str) and fold(value) == "all":
        return "all"
    if type(value) is not int or not 1 <= value <= MAX_APPROVERS:
        raise InvalidQuestion(f"{option} must be 'all' or a number from 1 to {MAX_APPROVERS}.")
    return value


def _recipients(value: Any, option: str) -> tuple[Person, ...] | None:
    if value is None:
        return None
    given = value if jsondata.is_collection(value) else [value]
    if not 1 <= len(given) <= MAX_APPROVERS:
        raise InvalidQuestion(f"{option} must name 1 to {MAX_APPROVERS} people or groups.")
    return tuple(_person(item, option) for item in given)


def _person(value: object, option: str) -> Person:
    def name(text: object) -> str:
        return check_name(text, f"A name in {option}", InvalidQuestion)

    if not isinstance(value, Person):
        value = Person(id=name(value))
    if value.id is not None:
        text = name(value.id)
        if "," in text:
            raise InvalidQuestion(f"{option} has a comma in {text!r}. Give several as a list.")
        if value.email is None and is_email(text):
            value = Person(email=text, name=value.name)
    if value.id is None and value.email is None:
        raise InvalidQuestion(f"A Person in {option} needs an id or an email.")
    return Person(
        id=None if value.id is None else name(value.id),
        email=None if value.email is None else read_email(value.email, InvalidQuestion),
        name=None if value.name is None else name(value.name),
    )


class _Option(NamedTuple):
    """`read` takes what the caller gave and the option's name, and returns the value to store.

    A request that is made again under its key must have the same content. Timing is not content,
    since callers work it out anew on a retry.
    """

    read: Callable[[Any, str], Any]
    is_content: bool = False


_People = Annotated[tuple[Person, ...] | None, _Option(_recipients, is_content=True)]
_WebhookUrl = Annotated[str | None, _Option(_url, is_content=True)]


@dataclass(frozen=True, kw_only=True)
class Submission:
    """A checked request, as it is stored. `to` is None for the default approvers.

    The caller picks the `id`, so that it can withdraw a request whose `submit` was cut short.
    `identity` stands in for the content where a key is compared. `hidden` names the arguments
    that a gate has left out of `args`. `Request` explains the rest.
    """

    question: Question
    id: str = field(default_factory=new_request_id)
    to: _People = None
    quorum: Annotated[int | Literal["all"], _Option(_quorum, is_content=True)] = 1
    expires_in: Annotated[float | None, _Option(seconds)] = DEFAULT_EXPIRY
    remind_every: Annotated[float | None, _Option(_reminder_interval)] = None
    escalate_after: Annotated[float | None, _Option(seconds)] = None
    escalate_to: _People = None
    key: Annotated[str | None, _Option(_name)] = None
    requested_by: Annotated[str | None, _Option(_name, is_content=True)] = None
    metadata: Annotated[dict[str, Any], _Option(_metadata, True)] = field(default_factory=dict)
    require_reachable: Annotated[bool, _Option(lambda value, _: bool(value))] = False
    callback_url: _WebhookUrl = field(default=None, repr=False)
    on_approved_url: _WebhookUrl = field(default=None, repr=False)
    on_rejected_url: _WebhookUrl = field(default=None, repr=False)
    on_expired_url: _WebhookUrl = field(default=None, repr=False)
    checks_edits: bool = False
    source: dict[str, Any] | None = field(default=None, repr=False)
    identity: str | None = None
    hidden: tuple[str, ...] = ()

    def webhook_urls(self) -> dict[str, str]:
        """The URLs that are set, by the name of their option."""
        return {name: url for name in _WEBHOOKS if (url := getattr(self, name))}

    def fingerprint(self) -> str:
        """A hash of the content. It leaves out empty values, so that new options change none."""
        if self.identity is not None:
            return self.identity
        content = vars(self.question) | {
            **{name: getattr(self, name) for name in _CONTENT},
            "editable": sorted(self.question.editable),
            "links": sorted(self.question.links),
            "attachments": [[one.name, one.sha256] for one in self.question.attachments],
            "to": _audience(self.to),
            "escalate_to": _audience(self.escalate_to),
            "requested_by": fold(self.requested_by or ""),
        }
        return jsondata.fingerprint({name: value for name, value in content.items() if value})


_OPTIONS: dict[str, _Option] = {
    name: kind.__metadata__[0]
    for name, kind in Submission.__annotations__.items()
    if hasattr(kind, "__metadata__")
}
_CONTENT = [name for name, option in _OPTIONS.items() if option.is_content]
_WEBHOOKS = [name for name, option in _OPTIONS.items() if option.read is _url]


def read_option(name: str, value: object) -> Any:
    """Check one option by itself, as for a rule that sets it."""
    return _OPTIONS[name].read(value, name)


def _audience(people: tuple[Person, ...] | None) -> list[str]:
    return sorted({fold(person.id or person.email or "") for person in people or ()})


def check_option_names(options: Mapping[str, object], kind: type = RequestOptions) -> None:
    known = kind.__annotations__
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"There are: {', '.join(known)}."
            raise InvalidQuestion(f"There is no request option {name!r}. {advice}")


def build_submission(text: object, options: Mapping[str, Any]) -> Submission:
    check_option_names(options)
    question = build_question(text, options)
    read = {name: _OPTIONS[name].read(options[name], name) for name in options if name in _OPTIONS}
    submission = Submission(question=question, **read)
    _check_combination(submission)
    try:
        jsondata.check_size(submission)
    except jsondata.NotStorable as error:
        raise InvalidQuestion(f"The request {error}. Put long content behind a link.") from None
    python_types.remember_for_request(submission.id, question.schema)
    return submission


def _check_combination(submission: Submission) -> None:
    if submission.quorum != 1 and submission.question.kind in ("choice", "input"):
        raise InvalidQuestion("A quorum counts approvals. A choice or an input has one answer.")
    if submission.quorum != 1 and not {"approve", "edit"} & set(submission.question.allow):
        raise InvalidQuestion("A quorum counts approvals, and allow leaves no way to give one.")
    after, limit = submission.escalate_after, submission.expires_in
    if (after is None) != (submission.escalate_to is None):
        raise InvalidQuestion("escalate_after and escalate_to go together.")
    if after is not None and limit is not None and after >= limit:
        raise InvalidQuestion("The request would expire before escalate_after. Raise expires_in.")


class TypedRequest:
    """A submission together with the caller's Python types, in which its answer comes back."""

    def __init__(self, question: str, options: Mapping[str, Any]) -> None:
        self.question, self.options = question, options
        self.submission = build_submission(question, options)
        asked = self.submission.question
        if asked.attachments:  # so that a path is read only once
            self.options = {**options, "attachments": asked.attachments}
        self._type = python_types.known_type(asked.schema) if asked.kind == "input" else None
        self._choices = list(options["options"]) if asked.kind == "choice" else []
        self.arguments = None
        if options.get("args") is not None:  # copied, since the caller may go on to change them
            given = arguments_of(options)
            check_property_names(options.get("args_schema"), given.values)
            self.arguments = replace(given, values=copy.deepcopy(dict(given.values)))

    def typed(self, decision: Decision[Any], source: Any = None) -> Decision[Any]:
        """Raises `InvalidAnswer` if a validator refuses what a process without it accepted."""
        if decision.args is not None and self.arguments is not None:
            original = self.submission.question.args or {}
            args = Validated.of(self.arguments).approved(decision.args, original, source)
            return replace(decision, args=args)
        if decision.status != "answered":
            return decision
        if self._type is not None:
            return replace(decision, value=python_types.convert(decision.value, self._type))
        for choice in self._choices:
            if jsondata.same(jsondata.to_json(choice), decision.value):
                return replace(decision, value=choice)
        return decision


def ask_again(submission: Submission, refused: Decision[Any], reason: object) -> Submission:
    """The same question with the reason. The key is derived, so a restart finds it again."""
    text = f"{submission.question.question}\n\n⚠️ The last answer was not accepted. {reason}"
    request_id = new_request_id()
    python_types.remember_for_request(request_id, submission.question.schema, like=submission.id)
    return replace(
        submission,
        id=request_id,
        question=replace(submission.question, question=text),
        identity=submission.identity and jsondata.fingerprint([submission.identity, text]),
        key=submission.key and f"{submission.key[:200]}:after:{refused.request_id}",
    )
