"""Puts the inbox together: its routes, its security headers and its error pages."""

import logging
from urllib.parse import quote

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso._domain import errors
from sayso._domain.inbox import PATH
from sayso._service.inbox.auth import SignInNeeded
from sayso.server._http import new_application, status_of
from sayso.server.inbox import (
    _auth,
    _away,
    _batch,
    _devices,
    _grants,
    _next,
    _pages,
    _policy,
    _push,
    _request,
    _sign_in,
)
from sayso.server.inbox._auth import DeviceOrLink, Session, SignedOut
from sayso.server.inbox._render import STATIC, own_path, redirect, render

log = logging.getLogger("sayso")

_ROUTES = [
    _batch,
    _grants,
    _next,
    _push,
    _auth,
    _sign_in,
    _away,
    _devices,
    _pages,
    _policy,
    _request,
]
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
    inbox = new_application(openapi_url=None)
    inbox.state.context = app.state.context
    inbox.state.sign_in = app.state.sign_in
    for routes in _ROUTES:
        inbox.include_router(routes.router)
    inbox.mount("/static", StaticFiles(directory=STATIC))
    for path in ("/problem", "/link/{token}/problem"):
        inbox.add_api_route(path, _problem_after_redirect)
    inbox.exception_handler(SignedOut)(_signed_out)
    inbox.exception_handler(SignInNeeded)(_to_request)
    inbox.exception_handler(errors.SaysoError)(_refused)
    inbox.exception_handler(errors.StorageError)(_unavailable)
    for unknown in (HTTPException, RequestValidationError):
        inbox.exception_handler(unknown)(_no_page)
    inbox.exception_handler(Exception)(_crashed)
    for path in ("/", PATH):
        app.add_api_route(path, _to_inbox, include_in_schema=False)
    app.mount(PATH, _WithHeaders(inbox))


async def _to_inbox() -> Response:
    return Response(status_code=303, headers={"location": f".{PATH}/"})


class _WithHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)  # a download has a stricter policy of its own
                is_file = "last-modified" in headers
                headers.setdefault("cache-control", "no-cache" if is_file else "no-store")
            await send(message)

        await self._app(scope, receive, send_with_headers)


def _problem_after_redirect(request: Request, session: DeviceOrLink) -> Response:
    flash = session.flashed(_problem_path(session))
    return _refusal(request, **flash) if flash else redirect(request, session.link_path or "")


def _problem_path(session: Session) -> str:
    return f"{session.link_path}/problem" if session.link_path else "problem"


def _is_from_a_form(request: Request) -> bool:
    """A form's error is shown after a redirect, so that Back does not send the form again."""
    return request.method == "POST" and "text/html" in request.headers.get("accept", "")


def _problem(request: Request, status: int, heading: str, message: str) -> Response:
    session = request.scope.get("sayso.session")
    values = {"heading": heading, "message": message, "link_path": session and session.link_path}
    return render(request, "problem.html", status, **values)


def _refusal(request: Request, status: int, message: str) -> Response:
    heading = "That did not go through" if status != 404 else "Nothing to see here"
    if status == 404 and own_path(request).startswith("link/"):
        heading = "This link does not work"
    return _problem(request, status, heading, message)


def _signed_out(request: Request, error: SignedOut) -> Response:
    if _is_from_a_form(request):
        return redirect(request, "" if own_path(request) == "sign-out" else "?unsent")
    return _auth.signed_out_page(request, _auth.auth_of(request), 401)


def _to_request(request: Request, error: SignInNeeded) -> Response:
    is_unsent = request.method == "POST"
    return redirect(request, "?unsent" if is_unsent else f"requests/{error.request_id}")


def _refused(request: Request, error: errors.SaysoError) -> Response:
    status, message = status_of(error), str(error)
    session: Session | None = request.scope.get("sayso.session")
    if own_path(request).startswith("push/"):
        return JSONResponse({"problem": message}, status)
    if _is_from_a_form(request) and session is not None:
        flash = {"status": status, "message": message}
        try:
            return session.redirect_with(_problem_path(session), flash)
        except errors.StorageError as failure:
            return _unavailable(request, failure)
    if _is_from_a_form(request) and (token := request.path_params.get("token")):
        return redirect(request, f"link/{quote(token)}")
    return _refusal(request, status, message)


def _unavailable(request: Request, error: errors.StorageError) -> Response:
    """The reason is only logged, since it names the database and the caller may be a stranger.

    There is no redirect, so that Reload sends the form again with all that was typed.
    """
    log.warning("%s", error)
    return _problem(request, 503, "Sayso is not available", "Reload this page in a moment.")


def _no_page(request: Request, error: Exception) -> Response:
    return _problem(request, 404, "Nothing to see here", "There is no page at this address.")


def _crashed(request: Request, error: Exception) -> Response:
    """The ASGI server logs the error."""
    return _problem(request, 500, "Something broke", "The server failed; its log says why.")
