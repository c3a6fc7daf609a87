"""Who is looking at the web inbox, and where it is."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlsplit

from sayso._domain.errors import ConfigurationError
from sayso._domain.question import is_web_address

WEB = "web"  # the inbox's name as a channel
LOCAL_URL = "http://127.0.0.1:8787"
PATH = "/inbox"


def topic(person: str) -> str:
    """Woken when one of this person's lists changes."""
    return f"inbox:{person}"


@dataclass(frozen=True, kw_only=True)
class Viewer:
    """Someone on a signed-in `device`, or the holder of a link to `only_request`."""

    person: str
    name: str
    is_admin: bool = False
    device: str | None = None
    only_request: str | None = None


@dataclass(frozen=True)
class Device:
    id: str
    person: str
    label: str
    created_at: datetime
    seen_at: datetime


def is_local(url: str) -> bool:
    """Whether a link is of no use on a phone."""
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def check_public_url(given: str) -> str:
    url = given.strip().rstrip("/")
    if not is_web_address(url) or set(url) & set("?# ") or "@" in urlsplit(url).netloc:
        raise ConfigurationError(
            "SAYSO_PUBLIC_URL must be the address of Sayso's server, like "
            "https://sayso.example.com, with no password, query or fragment."
        )
    return url
