"""Which addresses Telegram takes for links, buttons and webhooks."""

from urllib.parse import urlsplit

from .errors import bad_request

WEBHOOK_PORTS = (80, 88, 443, 8443)


def link_problem(url: str) -> str | None:
    """Telegram's reason for refusing a link, or None if it is fine."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, _port = parts.hostname, parts.port
    except ValueError:
        return "Wrong HTTP URL"
    if parts.scheme in ("tg", "ton"):
        return None
    if parts.scheme not in ("http", "https"):
        return "Unsupported URL protocol"
    if not host:
        return "URL host is empty"
    if " " in host:
        return "Disallowed character in URL host"
    is_ipv6 = ":" in host
    return None if "." in host or is_ipv6 else "Wrong HTTP URL"


def check_webhook_url(url: str) -> None:
    if link_problem(url):
        raise bad_request("invalid webhook URL specified")
    parts = urlsplit(url if "://" in url else f"https://{url}")
    if parts.scheme != "https":
        raise bad_request("bad webhook: An HTTPS URL must be provided for webhook")
    if parts.port not in (None, *WEBHOOK_PORTS):
        raise bad_request("bad webhook: Webhook can be set up only on ports 80, 88, 443 or 8443")
