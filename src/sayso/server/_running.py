"""Running the application with uvicorn."""

import asyncio
import errno
import gc
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from sayso._client.clients import Sayso
from sayso._domain.errors import ConfigurationError
from sayso._service.engine import Engine
from sayso._store.db.event_loops import own_loops
from sayso.server._app import create_app

_BACKLOG = 4096
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # with the usual 700, most belong to calls still under way
_GRACE_SECONDS = 5
_KEEP_ALIVE_SECONDS = 75  # longer than proxies keep an idle connection, so that they close first


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, on_start: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            app,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._stopping = app.state.context.stopping
        self._on_start = on_start

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if sys.platform != "win32":  # whose loop cannot watch a database's socket
            own_loops.add(asyncio.get_running_loop())
        await super().startup(sockets)
        self._on_start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # the application itself is told only after every call has ended
        await super().shutdown(sockets)
        own_loops.discard(asyncio.get_running_loop())


def run(human: Sayso, listener: socket.socket, on_start: Callable[[Engine, str], None]) -> None:
    """Blocks until SIGINT or SIGTERM, and then passes that signal on."""
    _allow_many_connections()
    app = create_app(human)
    engine = app.state.context.start()
    engine.get_ready()  # here, since uvicorn would bury the reason in a traceback
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.freeze()  # or each full collection would stall all calls to go through every module
    Server(app, lambda: on_start(engine, url_of(listener))).run([listener])


def _allow_many_connections() -> None:
    """Each waiting agent holds one, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def listen(host: str, port: int) -> socket.socket:
    host = host.strip().strip("[]")
    try:
        if "/" in host or host.count(":") == 1:  # not worth asking a name server about
            raise socket.gaierror
        family, kind, protocol, _, address = min(  # IPv4 first, for a name that has both
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        )
    except (OSError, UnicodeError):
        raise ConfigurationError(
            f"{host!r} is not a name or an address. --host takes one like 127.0.0.1 or 0.0.0.0, "
            "with no http:// and no port."
        ) from None
    try:
        bound = socket.create_server(address[:2], family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = {
            errno.EADDRINUSE: "the port is in use. Stop what has it, or pick another with --port",
            errno.EACCES: "this user may not open that port. Pick one above 1023 with --port",
            errno.EADDRNOTAVAIL: "that is not an address of this machine. Change --host",
        }.get(error.errno or 0, error.strerror)
        raise ConfigurationError(f"Cannot listen on {host}, port {port}: {reason}.") from None
    # asyncio turns off Nagle's delay only on a socket that names its protocol.
    return socket.socket(family, kind, protocol, bound.detach())


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
