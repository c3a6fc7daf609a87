"""Putting the inbox together: its routes, its headers and its error pages."""

import logging

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso._domain import errors
from sayso._domain.inbox import PATH
from sayso.server._problems import status_of
from sayso.server.inbox import _connect, _lists, _operator, _push, _request, _settings
from sayso.server.inbox._pages import STATIC, render
from sayso.server.inbox._session import SignedOut

log = logging.getLogger("sayso")

_ROUTES = [_push, _connect, _lists, _request, _settings, _operator]

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; manifest-src 'self'; worker-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",  # addresses hold tokens
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
    "cross-origin-opener-policy": "same-origin",
}


def add_inbox(app: FastAPI) -> None:
    inbox = FastAPI(openapi_url=None, redirect_slashes=False)
    inbox.state.context = app.state.context
    for routes in _ROUTES:
        inbox.include_router(routes.router)
    inbox.mount("/static", StaticFiles(directory=STATIC))
    inbox.exception_handler(SignedOut)(_signed_out)
    inbox.exception_handler(errors.SaysoError)(_refused)
    inbox.exception_handler(errors.StorageError)(_unavailable)
    for unknown in (HTTPException, RequestValidationError):
        inbox.exception_handler(unknown)(_no_page)
    inbox.exception_handler(Exception)(_crashed)
    for path in ("/", PATH):
        app.add_api_route(path, _to_inbox, include_in_schema=False)
    app.mount(PATH, _Guarded(inbox))


async def _to_inbox() -> Response:
    return Response(status_code=303, headers={"location": f".{PATH}/"})


class _Guarded:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_file = "last-modified" in headers
                headers.setdefault("cache-control", "no-cache" if is_file else "no-store")
            await send(message)

        await self._app(scope, receive, send_guarded)


def _problem(request: Request, status: int, heading: str, message: str) -> Response:
    return render(request, "problem.html", status, heading=heading, message=message)


async def _signed_out(request: Request, error: SignedOut) -> Response:
    return render(request, "signed_out.html", 401, error=None)


async def _refused(request: Request, error: errors.SaysoError) -> Response:
    status = status_of(error)
    heading = "Nothing to see here" if status == 404 else "That did not go through"
    return _problem(request, status, heading, str(error))


async def _unavailable(request: Request, error: errors.StorageError) -> Response:
    """The reason names the database, and the caller may be a stranger."""
    log.warning("%s", error)
    return _problem(request, 503, "Sayso is not available", "Reload this page in a moment.")


async def _no_page(request: Request, error: Exception) -> Response:
    return _problem(request, 404, "Nothing to see here", "There is no page at this address.")


async def _crashed(request: Request, error: Exception) -> Response:
    """The ASGI server logs the error."""
    return _problem(request, 500, "Something broke", "The server failed; its log says why.")
