"""Putting the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool

from sayso._client.async_client import AsyncSayso
from sayso._client.base import core_of
from sayso._client.settings import load_settings
from sayso._client.sync_client import Sayso
from sayso.server import _internal, _messages, _monitoring, _people, _requests, _telegram
from sayso.server._call_log import CallLog
from sayso.server._context import Context
from sayso.server._description import describe
from sayso.server._problems import answer_failures
from sayso.server._rates import RateLimit
from sayso.server.inbox._app import add_inbox


def create_app(human: Sayso | AsyncSayso | None = None) -> FastAPI:
    """The HTTP API as an ASGI application, to run or to mount under any prefix.

    Args:
        human: The embedded client whose database and channels it uses, and which stays yours to
            close. Without one, it makes its own from the settings.
    """
    settings, is_own = load_settings(), human is None
    if human is None:
        human = Sayso(channels=settings.server_channels())
    context = Context(core_of(human), RateLimit(settings.rate_limit))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        context.stopping.clear()
        try:
            await run_in_threadpool(lambda: context.start().get_ready())
            yield
        finally:
            context.stopping.set()
            if is_own:
                await run_in_threadpool(context.core.close)

    app = FastAPI(
        title="Sayso",
        summary="Let an AI agent stop and ask a person.",
        version=version("sayso"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's two pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,  # behind a TLS proxy, the redirect could send a key to plain HTTP
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    for routes in (_internal, _requests, _messages, _people, _monitoring, _telegram):
        app.include_router(routes.router)
    add_inbox(app)
    app.add_middleware(CallLog)
    answer_failures(app)
    describe(app)
    return app
