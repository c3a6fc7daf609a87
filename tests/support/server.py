"""The HTTP server for tests: real uvicorn, in a thread, on a loopback port."""

import asyncio
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import uvicorn
from fastapi import FastAPI

from sayso._store.db.event_loops import own_loops
from sayso.server import create_app
from sayso.server._running import Server, listen, url_of
from tests.support.ports import free_port
from tests.support.waiting import eventually

# uvicorn sleeps a tenth of a second, twice, whenever it stops. Hundreds of tests stop one.
uvicorn.server.asyncio = SimpleNamespace(
    **vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 5)}
)


def run_on_own_loop(coroutine):
    """`asyncio.run`, on a loop that the store takes for that of `sayso serve`."""
    with asyncio.Runner() as runner:
        own_loops.add(loop := runner.get_loop())
        try:
            return runner.run(coroutine)
        finally:
            own_loops.discard(loop)


class RunningServer:
    """Serves `create_app(human)`, mounted in another application if there is a `prefix`."""

    def __init__(self, human=None, *, prefix=""):
        self._claims = ExitStack()
        self.human, self.prefix, self.port = human, prefix, free_port(self._claims)
        self._thread = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        with self._claims:
            self.stop()

    def start(self):
        """After `stop`, it comes back on the same port."""
        self.app = create_app(self.human)
        if self.prefix:
            outer = FastAPI()
            outer.mount(self.prefix, self.app)
            config = uvicorn.Config(outer, ws="none", log_config=None, timeout_graceful_shutdown=1)
            self._server = uvicorn.Server(config)
        else:
            self._server = Server(self.app)
        listener = listen("127.0.0.1", self.port)
        self.url = url_of(listener) + self.prefix
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started or not self._thread.is_alive())
        assert self._server.started, "the server did not start"

    def stop(self):
        if self._thread is not None:
            self._server.should_exit = True
            self._thread.join(30)
            assert not self._thread.is_alive(), "the server did not stop"
            self._thread = None
