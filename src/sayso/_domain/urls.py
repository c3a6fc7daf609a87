"""Web addresses in settings and links. Where Sayso may send is for `destinations` to say."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from sayso._domain.errors import ConfigurationError


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - raises if the port is no number
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and url.isprintable()


def is_root(url: str) -> bool:
    """Whether paths can be added to it, and it can be shown: no password, query or fragment."""
    return is_web_address(url) and not set(url) & set("?# ") and "@" not in urlsplit(url).netloc


def check_public_url(given: str) -> str:
    if not is_root(url := given.strip().rstrip("/")):
        raise ConfigurationError(
            "SAYSO_PUBLIC_URL must be the address of Sayso's server, like "
            "https://sayso.example.com, with no password, query or fragment."
        )
    return url


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def is_local(url: str) -> bool:
    """Whether it leads to this machine, and so is of no use on a phone."""
    return is_loopback(urlsplit(url).hostname or "")
