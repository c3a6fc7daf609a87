"""Drawing pages and redirecting, with addresses that hold under any prefix."""

import hashlib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from sayso._domain import text

STATIC = Path(__file__).with_name("static")


@cache
def _asset(name: str) -> str:
    """The address changes with the content, so that no browser keeps an old file."""
    return f"static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


def _span(start: datetime, end: datetime) -> str:
    return text.duration((end - start).total_seconds())


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {"asset": _asset, "span": _span}
templates.filters |= {
    "visible": text.visible,
    "line": text.one_line,
    "shorten": text.shorten,
    "duration": text.duration,
}


def root_of(request: Request) -> str:
    """The way from this page up to the inbox's front page."""
    own_path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    return "../" * (own_path.count("/") - 1) or "./"


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    session = getattr(request.state, "inbox_session", None)
    common = {
        "root": root_of(request),
        "viewer": session and session.viewer,
        "csrf": session and session.csrf,
    }
    page = templates.get_template(template).render(common | values)
    # JSON can carry half a surrogate pair, and UTF-8 cannot.
    return HTMLResponse(page.encode(errors="backslashreplace"), status)


def go(request: Request, path: str) -> Response:
    """`path` is relative to the inbox."""
    return Response(status_code=303, headers={"location": root_of(request) + path})
