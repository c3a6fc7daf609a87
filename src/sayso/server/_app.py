"""Builds the application: the API, the channels' webhooks, the inbox and the call log."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso._client.clients import AsyncSayso, Sayso, core_of
from sayso._client.settings import load_settings
from sayso._domain.errors import NotAllowed
from sayso.channels._registry import BUILT_IN
from sayso.server._http import (
    Context,
    RateLimit,
    add_error_handlers,
    context_of,
    json_response,
    new_application,
    read_json,
)
from sayso.server.api import add_api
from sayso.server.inbox._app import add_inbox
from sayso.server.inbox._auth import SignInSetup

log = logging.getLogger("sayso.http")


def create_app(human: Sayso | AsyncSayso | None = None) -> FastAPI:
    """The HTTP API as an ASGI application, to run or to mount under any prefix.

    Args:
        human: The embedded client whose database and channels it uses, and which stays yours to
            close. Without one, it makes its own from the settings.
    """
    settings, is_own = load_settings(), human is None
    sign_in = SignInSetup(settings)
    if human is None:
        human = Sayso(channels=settings.server_channels())
    context = Context(core_of(human), RateLimit(settings.rate_limit))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        context.stopping.clear()
        try:
            await run_in_threadpool(lambda: context.start().get_ready())
            await run_in_threadpool(sign_in.start, context.start())
            yield
        finally:
            context.stopping.set()
            if is_own:
                await run_in_threadpool(context.core.close)

    app = new_application(
        title="Sayso",
        summary="Let an AI agent stop and ask a person.",
        version=version("sayso"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's two pages load their scripts from a CDN
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    app.state.sign_in = sign_in
    add_api(app)
    for kind in BUILT_IN.values():
        if kind._webhook_path is not None:
            _add_channel_webhook(app, kind.name, kind._webhook_path)
    add_inbox(app)
    app.add_middleware(_CallLog)
    add_error_handlers(app)
    return app


def _add_channel_webhook(app: FastAPI, name: str, path: str) -> None:
    @app.post(path, include_in_schema=False)
    async def take_update(request: Request) -> Response:
        """The 200 confirms the update, so it comes after the commit. Anything else is retried."""
        engine = await run_in_threadpool(context_of(request).engine)
        host = engine.hosts.get(name)
        if host is None or not host.channel._is_genuine_post(request.headers):
            raise NotAllowed(
                f"This route is for {name.title()}, when SAYSO_{name.upper()}_WEBHOOK is on."
            )
        await run_in_threadpool(host.channel._accept_post, await read_json(request), host)
        return json_response({})


class _CallLog:
    """Logs each call at the DEBUG level, by its route's pattern: an address may hold a secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not log.isEnabledFor(logging.DEBUG):
            await self._app(scope, receive, send)
            return
        started = time.monotonic()

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                facts = {
                    "method": scope["method"],
                    "route": getattr(scope.get("route"), "path", "-"),
                    "status": message["status"],
                    "ms": round((time.monotonic() - started) * 1000),
                    "key": scope.get("sayso.key", "-"),
                }
                line = "%(method)s %(route)s %(status)s %(ms)s ms %(key)s"
                log.debug(line, facts, extra={"facts": facts})
            await send(message)

        await self._app(scope, receive, send_and_log)
