"""A log line for each call, at the DEBUG level."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("sayso.http")


class CallLog:
    """Logs a route's pattern, not the address: people put secrets in addresses."""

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
