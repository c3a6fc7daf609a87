"""From an interrupt to requests, and from their decisions to its resume value."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from langgraph.types import Interrupt

from sayso._client.modes import Mode
from sayso._domain.asking import Asking
from sayso._domain.errors import ConfigurationError
from sayso._domain.people import Person
from sayso._domain.pytypes import Arguments
from sayso._domain.request import Decision
from sayso._domain.submission import Submission, build_submission, check_option_names
from sayso._domain.text import fold, listed
from sayso.langgraph._dialects import custom, inbox, middleware, own, plain
from sayso.langgraph._dialects.base import Part, Reading
from sayso.langgraph._position import Position

log = logging.getLogger("sayso.langgraph")

_FROM_THE_PAYLOAD = ("options", "schema", "action", "args", "allow")
NO_KEY = "An interrupt takes no key: its place in the thread names the question."


@dataclass
class Questions:
    """A Runner's settings for what it asks."""

    plain: plain.Plain | Callable[[Any], plain.Plain] | None
    inbox_reply: str
    dialects: Sequence[custom.Dialect]
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        check_option_names(self.options)
        if "key" in self.options:
            raise ConfigurationError(NO_KEY)
        if wrong := [name for name in _FROM_THE_PAYLOAD if name in self.options]:
            raise ConfigurationError(
                f"Each interrupt's payload sets {listed(wrong)}. Use human_interrupt() in the "
                "graph, or give the Runner dialects=."
            )
        if self.plain is not None and not callable(self.plain):
            _one_of(self.plain, get_args(plain.Plain), "plain")
        self.inbox_reply = _one_of(self.inbox_reply, ("same", "list"), "inbox_reply")
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in self.dialects):
            raise ConfigurationError("dialects must be a list of (to_question, to_resume) pairs.")
        self._has_hinted = False

    def read(self, interrupt: Interrupt, node: str, as_asked: str | None) -> tuple[str, Reading]:
        """Also names the dialect. Another process, or release, may be set up to pick another."""
        payload, as_list = interrupt.value, self.inbox_reply == "list"
        if reading := own.read(payload):
            return "known", reading
        for dialect in self.dialects if as_asked in (None, "custom") else ():
            if reading := custom.read(payload, dialect):
                return "custom", reading
        if as_asked == "custom":
            raise ConfigurationError("It was asked through a dialect that this Runner lacks.")
        if reading := middleware.read(interrupt) or inbox.read(payload, as_list):
            return "known", reading
        if interrupt.response_schema is not None:
            return "known", plain.form(payload, interrupt.response_schema)
        style = as_asked or self._style(payload)
        if style == "inbox" and (reading := plain.as_inbox(payload, node, as_list)):
            return style, reading
        return style, plain.form(payload, str) if style == "text" else plain.confirm(payload)

    def _style(self, payload: Any) -> str:
        if self.plain is not None:
            chosen = self.plain(payload) if callable(self.plain) else self.plain
            return _one_of(chosen, get_args(plain.Plain), "plain")
        if not self._has_hinted:
            self._has_hinted = True
            log.warning(
                "A plain interrupt() is asked as Approve or Reject, and returns True or False. "
                'Runner(plain="text") asks for text instead; plain="confirm" hides this note.'
            )
        return "confirm"

    async def submission(
        self, mode: Mode, part: Part, interrupt: Interrupt, position: Position, sender: str | None
    ) -> Submission:
        """The payload's own options win over the Runner's, but `editable` narrows the payload's."""
        options = dict(part.options)
        is_question = any(options.get(name) is not None for name in ("options", "schema"))
        if sender is not None and is_question and options.get("to") is None:
            options |= {"to": Person(id=sender), "quorum": 1}
        for name, option in self.options.items():
            narrows = name == "editable" and options.get(name) is True
            if narrows or (name != "editable" and name not in options):
                value = option(interrupt, position.state) if callable(option) else option
                options[name] = await mode.resolve(value)
        if options.get("key") is not None:
            raise ConfigurationError(NO_KEY)
        if part.options.get("editable") is True and "editable" in self.options:
            options |= _narrowed(options)
        return build_submission(part.question, options)


def reply_to(part: Part, decision: Decision[Any]) -> Any:
    """Raises `InvalidAnswer` if the decision does not fit the Python types."""
    is_answer = decision.status in ("approved", "answered")
    if part.is_typed and is_answer:
        decision = Asking(part.question, part.options).typed(decision)
    return part.reply(decision)


def _narrowed(options: Mapping[str, Any]) -> dict[str, Any]:
    """One Runner serves many tools, so a name that this call lacks is no error."""
    editable = options["editable"]
    if editable is not True:
        args = Arguments.of(options["args"]).values
        names = [editable] if isinstance(editable, str) else editable or ()
        editable = [name for name in names if name in args or name.split(".")[0] in args]
    allow = options.get("allow")
    if allow and not editable:
        allow = [move for move in allow if move != "edit"]
    return {"editable": editable, "allow": allow}


def _one_of(value: object, choices: Sequence[str], name: str) -> str:
    if not isinstance(value, str) or fold(value) not in choices:
        raise ConfigurationError(f"{name} must be {listed([repr(c) for c in choices], 'or')}.")
    return fold(value)
