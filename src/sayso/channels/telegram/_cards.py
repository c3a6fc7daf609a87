"""The messages that show a request, or a step towards its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sayso._domain import display, fields, paths, typed
from sayso._domain.display import Line
from sayso._domain.request import Request
from sayso._domain.text import one_line, shorten, visible
from sayso.channels._protocol import View
from sayso.channels.telegram import _html as html
from sayso.channels.telegram._keyboards import Keyboard, Rows, long_options, tappable_field
from sayso.channels.telegram._steps import Step

# Telegram takes 4,096 characters and 100 entities. The rest is kept for the outcome, so that
# a question which fitted when it was asked still fits once it is decided.
_BODY_LENGTH, _BODY_ENTITIES = 2800, 70
_END_LENGTH, _END_ENTITIES = 1100, 25
_ATTACHED = "📎 <b>This is too long to show here. Read all of it in the attached file first.</b>"


@dataclass(frozen=True)
class Card:
    """A message for `sendMessage` with `parse_mode="HTML"`.

    If `attachment` is set, the text is cut short: send the attachment first, as a text file.
    """

    text: str
    reply_markup: dict[str, Any] | None = None
    attachment: str | None = None


def render(request: Request, *, page: int = 0) -> Card:
    """Draw a request as it stands: with buttons while it is open, with its outcome after."""
    return _request_card(request, {}, datetime.now(UTC), Keyboard(request, "", page))


def draw(view: View) -> Card:
    request, copy = view.request, view.copy
    keyboard = Keyboard(request, copy.id, copy.state.get("page", 0))
    if view.open and copy.role == "step":
        step = Step.of(copy)
        return (_panel if step.kind == "panel" else _prompt)(view, step, keyboard)
    if view.open or (copy.role != "step" and not copy.retired and request.decision is not None):
        return _request_card(request, view.names, view.now, keyboard, _banner(view), hints=True)
    ending = copy.state.get("ending") or closed_reason(view)
    return Card(f"{html.inert(_topic(request))}\n\n{html.inert(ending)}")


def closed_reason(view: View) -> str:
    if view.request.decision is not None:
        return shorten(display.outcome(view.request, view.names), 150)
    if view.superseded:
        return "✏️ This was edited. The new version is in a later message."
    if view.copy.role == "request":
        return "You are no longer asked about this here."
    return "Continued in a later message."


def _topic(request: Request) -> str:
    return shorten(one_line(request.title or request.question), 80)


def _banner(view: View) -> str:
    if view.request.decision is not None:
        return ""
    if view.copy.role == "reminder":
        return "⏰ <b>Reminder</b>"
    return "✏️ <b>Edited, so approvals start again</b>" if view.copy.revision > 1 else ""


def _request_card(
    request: Request,
    names: Mapping[str, str],
    now: datetime,
    keyboard: Keyboard,
    banner: str = "",
    hints: bool = False,
) -> Card:
    is_open = request.decision is None
    options = long_options(tappable_field(request))
    body, is_whole = _body(request, display.argument_lines(request), options)
    status = html.inert(shorten(display.outcome(request, names), 200))
    ending = [status] + [html.labelled(line, 300) for line in display.outcome_lines(request)]
    footer = [
        shorten(display.origin(request, now), 150),
        _hint(request) if is_open and hints else "",
    ]
    blocks = [
        banner,
        body,
        "\n".join(_fitting(ending, _END_LENGTH - 300, _END_ENTITIES - 5)),
        "\n".join(f"<i>{html.inert(line)}</i>" for line in footer if line),
    ]
    unlisted = "" if request.options else "".join(f"\n{line}" for line in options)
    return Card(
        _joined(blocks),
        _inline(keyboard.for_request()) if is_open else None,
        None if is_whole else display.plain_text(request) + unlisted,
    )


def _hint(request: Request) -> str:
    if request.kind in ("confirm", "review"):
        return "To reject with a reason, reply “no, because …”" if "reject" in request.allow else ""
    wanted = fields.answer_fields(request)
    is_typed = len(wanted) == 1 and not wanted[0].choices and "respond" in request.allow
    return f"Reply to this message with {typed.hint(wanted[0])}." if is_typed else ""


def _body(request: Request, values: list[Line], extra: Sequence[str] = ()) -> tuple[str, bool]:
    """The question, and whether that is the whole of it."""

    def blocks(most: int | None) -> list[list[str]]:
        def cut(text: str) -> str:
            return text if most is None else shorten(text, 3 * most)

        title = [f"<b>{html.inert(cut(one_line(request.title)))}</b>"] if request.title else []
        details = request.details if isinstance(request.details, str) else ""
        action = [Line("Action", one_line(request.action))] if request.action else []
        return [
            [*title, html.inert(cut(visible(request.question)))],
            [html.quoted(cut(visible(details)))] if details else [],
            [html.labelled(line, most) for line in action + values],
            [html.labelled(line, most) for line in display.context_lines(request)],
            [html.inert(cut(line)) for line in extra],
        ]

    whole = _joined(["\n".join(block) for block in blocks(None)])
    if html.length(whole) <= _BODY_LENGTH and html.entities(whole) <= _BODY_ENTITIES:
        return whole, True
    lines = [line for block in blocks(150) if block for line in (*block, "")]
    return _joined(
        ["\n".join(_fitting(lines, _BODY_LENGTH, _BODY_ENTITIES)).strip(), _ATTACHED]
    ), False


def _fitting(lines: list[str], length: int, entities: int) -> list[str]:
    for count, line in enumerate(lines):
        length -= html.length(line) + 1
        entities -= html.entities(line)
        if length < 0 or entities < 0:
            return [*lines[:count], "…"]
    return lines


def _panel(view: View, step: Step, keyboard: Keyboard) -> Card:
    request, value = view.request, step.value(view.request)
    if step.purpose == "respond":
        values, last = display.lines(value, request.schema), "Nothing is sent until you tap Send."
        whole = "\n\n".join(
            [display.plain_text(request), "\n".join(map(display.plain_line, values))]
        )
    else:
        values, whole = display.argument_lines(request, value), display.plain_text(request, value)
        last = (
            "Nothing is sent until you tap Approve."
            if step.draft
            else "Which field do you want to change?"
        )
    body, is_whole = _body(request, values)
    heading = f"✏️ <b>{'Your answer' if step.purpose == 'respond' else 'Your edit'}</b>"
    return Card(
        _joined([_addressed(view, step) + heading, body, f"<i>{last}</i>"]),
        _inline(keyboard.for_panel(step)),
        None if is_whole else whole,
    )


def _prompt(view: View, step: Step, keyboard: Keyboard) -> Card:
    wanted = step.fields(view.request)
    field = wanted[step.field]
    now = paths.get(step.value(view.request), field.path) if field.path else paths.MISSING
    in_form = step.purpose == "respond" and len(wanted) > 1 and not step.from_panel
    count = f" ({step.field + 1} of {len(wanted)})" if in_form else ""
    lines = [
        f"⚠️ {html.inert(shorten(step.problem, 400))}" if step.problem else "",
        f"{_addressed(view, step)}<b>{html.inert(shorten(one_line(field.label), 100))}</b>{count}",
        html.inert(shorten(visible(field.description or ""), 300)),
    ]
    for label, value in (
        ("Now", now),
        ("Default", field.current if not field.required else paths.MISSING),
    ):
        if value is not paths.MISSING:
            lines.append(f"{label}: <code>{html.escape(shorten(display.show(value), 500))}</code>")
    about = f"<i>For: {html.inert(_topic(view.request))}</i>"
    if field.choices:
        options = [html.inert(line) for line in long_options(field)]
        shown = _fitting(options, 1000, 20)
        text = "\n".join(
            filter(None, [*lines, *shown, "" if shown == options else _ATTACHED, about])
        )
        attachment = None if shown == options else "\n".join(long_options(field))
        return Card(text, _inline(keyboard.for_prompt(field)), attachment)
    can_skip = not field.required or field.nullable
    skip = f" Send {typed.BLANK} to leave it {'out' if not field.required else 'empty'}." * can_skip
    reply = {
        "force_reply": True,
        "input_field_placeholder": typed.hint(field),
        "selective": _is_shared(view),
    }
    return Card(
        "\n".join(filter(None, [*lines, f"Reply with {typed.hint(field)}.{skip}", about])), reply
    )


def _is_shared(view: View) -> bool:
    return view.copy.address.startswith("-")


def _addressed(view: View, step: Step) -> str:
    """In a group, the mention shows whose step it is and opens the reply box for them alone."""
    mention = f'<a href="tg://user?id={step.user_id}">{html.escape(step.user_name)}</a>: '
    return mention if _is_shared(view) else ""


def _inline(rows: Rows) -> dict[str, Any]:
    return {"inline_keyboard": rows}


def _joined(blocks: Sequence[str]) -> str:
    return "\n\n".join(block for block in blocks if block)
