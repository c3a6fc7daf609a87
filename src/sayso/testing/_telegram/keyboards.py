"""Checks on ``reply_markup``."""

import json
from dataclasses import dataclass, field
from typing import Any

from .errors import ApiError, bad_request
from .params import boolean_field, require_utf8
from .urls import link_problem

MAX_BUTTONS = 100
MAX_BUTTONS_PER_ROW = 8
MAX_KEYBOARD_BYTES = 10 * 1024
MAX_CALLBACK_BYTES = 64
MAX_PLACEHOLDER = 64

UNCHECKED_ACTIONS = (
    "copy_text",
    "login_url",
    "switch_inline_query",
    "switch_inline_query_chosen_chat",
    "switch_inline_query_current_chat",
    "web_app",
)

Button = dict[str, Any]


@dataclass(frozen=True)
class ReplyMarkup:
    rows: list[list[Button]] = field(default_factory=list)
    force_reply: bool = False
    is_inline: bool = True  # also true of no markup at all: both leave a message editable

    @property
    def buttons(self) -> list[Button]:
        return [button for row in self.rows for button in row]


def parse_reply_markup(markup: dict[str, Any]) -> ReplyMarkup:
    if "inline_keyboard" in markup:
        return _inline_keyboard(markup["inline_keyboard"])
    boolean_field(markup, "selective")
    placeholder = markup.get("input_field_placeholder", "")
    if not isinstance(placeholder, str):
        raise bad_request('field "input_field_placeholder" must be of type String')
    if len(placeholder) > MAX_PLACEHOLDER:
        raise bad_request("input field placeholder is too long")
    if boolean_field(markup, "force_reply"):
        return ReplyMarkup(force_reply=True, is_inline=False)
    return ReplyMarkup(is_inline=not (markup.get("keyboard") or markup.get("remove_keyboard")))


def _inline_keyboard(rows: object) -> ReplyMarkup:
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise bad_request(
            'field "inline_keyboard" of the InlineKeyboardMarkup must be an Array of Arrays'
        )
    markup = ReplyMarkup([row for row in rows if row])
    encoded = require_utf8(json.dumps(rows, ensure_ascii=False, separators=(",", ":"))).encode()
    for button in markup.buttons:
        _check_button(button)
    # Telegram is reported to drop a row's extra buttons silently; refusing shows the mistake.
    if (
        len(markup.buttons) > MAX_BUTTONS
        or len(encoded) > MAX_KEYBOARD_BYTES
        or any(len(row) > MAX_BUTTONS_PER_ROW for row in rows)
    ):
        raise bad_request("reply markup is too long")
    return markup


def _unparsable(reason: str) -> ApiError:
    return bad_request(f"can't parse inline keyboard button: {reason}")


def _check_button(button: object) -> None:
    if not isinstance(button, dict):
        raise _unparsable("InlineKeyboardButton must be an Object")
    if "text" not in button:
        raise _unparsable('Can\'t find field "text"')
    for name in ("text", "url", "callback_data"):
        if not isinstance(button.get(name, ""), str):
            raise _unparsable(f'Field "{name}" must be of type String')
    if not button["text"]:
        raise bad_request("inline keyboard button text must be non-empty")
    if url := button.get("url"):
        if problem := link_problem(url):
            raise bad_request(f"inline keyboard button URL '{url}' is invalid: {problem}")
    elif data := button.get("callback_data"):
        if len(data.encode()) > MAX_CALLBACK_BYTES:
            raise bad_request("BUTTON_DATA_INVALID")
    elif not any(action in button for action in UNCHECKED_ACTIONS):
        raise _unparsable("Text buttons are unallowed in the inline keyboard")
