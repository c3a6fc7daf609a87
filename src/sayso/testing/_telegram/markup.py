"""Telegram's HTML dialect, parsed into plain text and formatted spans."""

import re
import sys
from dataclasses import dataclass, field
from typing import Any

from .errors import ApiError, bad_request
from .urls import link_problem

ENTITY_TYPES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("span", "tg-spoiler"), "spoiler"),
    "a": "text_link",
    "blockquote": "blockquote",
    "code": "code",
    "pre": "pre",
    "tg-emoji": "custom_emoji",
    "tg-time": "date_time",
}
NAMED_CHARACTERS = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}

REFERENCE = re.compile(r"&(?:([A-Za-z]+)|#([0-9]{1,7})(?![0-9])|#x([0-9A-Fa-f]{1,6}));?")
TAG_NAME = re.compile(r"[^\s>]*", re.ASCII)
ATTRIBUTE = re.compile(
    r"""\s*([^\s=>"']+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([A-Za-z0-9.-]+)(?=[\s>])))?""", re.ASCII
)
TAG_END = re.compile(r"\s*>", re.ASCII)


@dataclass(frozen=True)
class Span:
    """An entity, measured in code points until the text is final."""

    type: str
    start: int
    end: int
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _OpenTag:
    name: str
    attributes: dict[str, str]
    start: int


def parse_html(source: str) -> tuple[str, list[Span]]:
    return _Parser(source).parse()


def _unescape(text: str) -> str:
    return REFERENCE.sub(_referenced_character, text)


def _referenced_character(reference: re.Match[str]) -> str:
    name, decimal, hexadecimal = reference.groups()
    if name:
        return NAMED_CHARACTERS.get(name, reference[0])
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return chr(code) if 0 < code < sys.maxunicode else reference[0]


def _unparsable(reason: str) -> ApiError:
    return bad_request(f"can't parse entities: {reason}")


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._text = ""
        self._spans: list[Span] = []
        self._open: list[_OpenTag] = []

    def parse(self) -> tuple[str, list[Span]]:
        position = 0
        while (tag_at := self._source.find("<", position)) >= 0:
            self._text += _unescape(self._source[position:tag_at])
            is_end_tag = self._source.startswith("</", tag_at)
            position = self._end_tag(tag_at) if is_end_tag else self._start_tag(tag_at)
        self._text += _unescape(self._source[position:])
        if self._open:
            name = self._open[-1].name
            raise _unparsable(f'Can\'t find end tag corresponding to start tag "{name}"')
        return self._text, self._spans

    def _error(self, reason: str, at: int, detail: str = "") -> ApiError:
        return _unparsable(f"{reason} at byte offset {len(self._source[:at].encode())}{detail}")

    def _read_name(self, at: int) -> tuple[str, int]:
        name = TAG_NAME.match(self._source, at)
        assert name, "the pattern matches the empty string"
        return name[0].lower(), name.end()

    def _start_tag(self, at: int) -> int:
        name, position = self._read_name(at + 1)
        if position == len(self._source):
            raise self._error("Unclosed start tag", at)
        if name not in ENTITY_TYPES:
            raise self._error(f'Unsupported start tag "{name}"', at)
        attributes = {}
        while attribute := ATTRIBUTE.match(self._source, position):
            key, *values = attribute.groups("")
            attributes[key.lower()] = _unescape("".join(values))
            position = attribute.end()
        end = TAG_END.match(self._source, position)
        if not end:
            raise self._error("Unclosed start tag", at)
        if name == "span" and attributes.get("class") != "tg-spoiler":
            raise self._error('Tag "span" must have class "tg-spoiler"', at)
        self._open.append(_OpenTag(name, attributes, len(self._text)))
        return end.end()

    def _end_tag(self, at: int) -> int:
        if not self._open:
            raise self._error("Unexpected end tag", at)
        name, position = self._read_name(at + 2)
        end = TAG_END.match(self._source, position)
        if not end:
            raise self._error("Unclosed end tag", at)
        tag = self._open.pop()
        if name and name != tag.name:
            detail = f', expected "</{tag.name}>", found "</{name}>"'
            raise self._error("Unmatched end tag", at, detail)
        self._record(tag)
        return end.end()

    def _record(self, tag: _OpenTag) -> None:
        around = [outer.name for outer in self._open]
        if tag.name == "code" and around[-1:] == ["pre"]:
            # A code block's language is written on the inner tag and belongs to the outer one.
            self._open[-1].attributes["class"] = tag.attributes.get("class", "")
        if "pre" in around or "code" in around or tag.name in around:
            return
        kind, details = ENTITY_TYPES[tag.name], {}
        if tag.name == "a":
            details["url"] = tag.attributes.get("href") or self._text[tag.start :]
            if link_problem(details["url"]):
                return  # unlike a button, a bad link only loses its formatting
        elif tag.name == "pre" and tag.attributes.get("class", "").startswith("language-"):
            details["language"] = tag.attributes["class"].removeprefix("language-")
        elif tag.name == "blockquote" and "expandable" in tag.attributes:
            kind = "expandable_blockquote"
        elif tag.name == "tg-emoji":
            details["custom_emoji_id"] = tag.attributes.get("emoji-id", "")
            if not details["custom_emoji_id"].isdecimal():
                raise _unparsable("Invalid custom emoji identifier specified")
        self._spans.append(Span(kind, tag.start, len(self._text), details))
