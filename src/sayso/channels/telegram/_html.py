"""Telegram's HTML, and how much of a message's room a piece of it takes."""

import html
import re

from sayso._domain.display import Line
from sayso._domain.text import shorten

# Telegram makes mentions and commands of these by itself, except inside code or an address.
_ACTIVE = re.compile(r"https?://\S+|(?<![\w/])(@[A-Za-z]\w+|/\w+(?:@\w+)?(?![\w/]))")


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def inert(text: str) -> str:
    """Someone else's text, which must neither mark up nor notify anyone."""
    parts, end = [], 0
    for match in _ACTIVE.finditer(text):
        if match[1]:
            parts += [escape(text[end : match.start()]), f"<code>{match[1]}</code>"]
            end = match.end()
    return "".join([*parts, escape(text[end:])])


def length(markup: str) -> int:
    """In UTF-16 units after parsing, which is never less than Telegram counts."""
    return len(html.unescape(re.sub(r"<[^>]*>", "", markup)).encode("utf-16-le")) // 2


def entities(markup: str) -> int:
    return markup.count("</")


def quoted(text: str) -> str:
    return f"<blockquote>{inert(text)}</blockquote>"


def labelled(line: Line, most: int | None = None) -> str:
    """A value of several lines is set off, so that it cannot pass for other arguments."""

    def cut(text: str) -> str:
        return text if most is None else shorten(text, most)

    label, value = f"<b>{inert(cut(line.label))}:</b>", cut(line.value)
    old = None if line.old is None else cut(line.old)
    if "\n" in value + (old or ""):
        was = "" if old is None else f"<blockquote><s>{inert(old)}</s></blockquote>\n→\n"
        return f"{label}\n{was}{quoted(value)}"
    return f"{label} {'' if old is None else f'<s>{inert(old)}</s> → '}{inert(value)}"
