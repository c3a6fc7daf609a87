"""Who can be asked, and how their names and addresses are written."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from sayso._domain.errors import ConfigurationError, SaysoError
from sayso._domain.limits import MAX_NAME_LENGTH
from sayso._domain.text import fold, one_line, shorten

OPERATOR = "operator"
DEFAULT_GROUP = "default"
ANYONE = "*"  # stands for every member of a chat
RESERVED = (OPERATOR, DEFAULT_GROUP, ANYONE)

_EMAIL = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+")
# Alone, as Slack writes a mention, or at the end of a link to a profile.
_SLACK_MEMBER = re.compile(
    r"(?:<?@|https://\S+/team/)?([UW](?=[A-Z]*[0-9])[A-Z0-9]{8,20})(?:\|[^>]*)?>?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Person:
    """Someone to ask, known by an id, an email address or both."""

    id: str | None = None
    email: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Invite:
    """Links that connect a person's device. Each works once, until `expires_at`.

    `web_url` signs a browser in to the inbox. `telegram_url` is None when there is no bot.
    """

    person: str
    expires_at: datetime
    telegram_url: str | None = field(default=None, repr=False)
    web_url: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Profile:
    """A person as the directory holds them. `addresses` has the channel as its key."""

    id: str
    name: str | None
    groups: tuple[str, ...]
    addresses: dict[str, str]
    admin: bool = False


@dataclass(frozen=True)
class Room:
    """A chat that gets the default approvers' requests, and the accounts that answer there."""

    channel: str
    address: str
    accounts: tuple[str, ...]


def check_name(value: object, what: str, error: type[SaysoError] = ConfigurationError) -> str:
    """An id or key, trimmed; it has to survive being stored, printed and typed again."""
    name = value.strip() if isinstance(value, str) else ""
    if not name or len(name) > MAX_NAME_LENGTH or one_line(name) != name:
        raise error(
            f"{what} must be text of 1 to {MAX_NAME_LENGTH} printable characters, "
            f"not {shorten(ascii(value), 60)}."
        )
    return name


def is_email(text: str) -> bool:
    return bool(_EMAIL.fullmatch(text))


def is_telegram_user(text: str) -> bool:
    return bool(re.fullmatch(r"[1-9][0-9]{0,18}", text))


def slack_member(text: str) -> str | None:
    """The Slack member id that `text` stands for."""
    match = _SLACK_MEMBER.fullmatch(text.strip())
    return match[1].upper() if match else None


def check_address(channel: str, value: str, error: type[SaysoError] = ConfigurationError) -> str:
    address = fold(check_name(value, f"The {channel} address", error))
    if channel == "email" and not is_email(address):
        raise error(f"{value!r} is not an email address.")
    if channel == "telegram" and not is_telegram_user(address):
        raise error(f"{value!r} is not a Telegram user id. Send /start to the bot to see yours.")
    if channel == "slack":
        if (member := slack_member(address)) is None:
            raise error(
                f"{value!r} is not a Slack member id, like U0123456789. In their Slack profile, "
                "choose ⋮ and Copy member ID."
            )
        return member
    return address


def stand_in_id(channel: str, address: str) -> str:
    """The id of someone who is known only by an address."""
    return address if channel == "email" else f"{channel}:{address}"
