"""A loopback HTTP/1.1 server that starts and stops without waiting on a timer."""

import selectors
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    target: str
    content_type: str
    body: bytes


class Response(NamedTuple):
    status: int
    body: bytes
    headers: dict[str, str]


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN  # the default of 5 stalls a burst of clients
    timeout = 0

    def __init__(self, application: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.application = application
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.is_stopping = False
        self._connections: set[socket.socket] = set()
        self._stop_signal, self._stop_trigger = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, name="fake-telegram", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        if self.is_stopping:
            return
        self.is_stopping = True
        self._stop_trigger.send(b"\0")
        self._acceptor.join()
        self._stop_trigger.close()
        self._stop_signal.close()
        self.server_close()
        for connection in self._connections.copy():
            # Ends idle keep-alive connections, and lets an answer in progress go out.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)

    def _accept(self) -> None:
        # serve_forever() would notice a stop only at its next poll.
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            selector.register(self._stop_signal, selectors.EVENT_READ)
            while not self.is_stopping:
                selector.select()
                self.handle_request()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer adds a reverse DNS look-up, which can be slow

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients are free to hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: LoopbackServer

    def do_POST(self) -> None:
        try:
            body = self._read_body()
        except ValueError:
            self.send_error(400)
            return
        if self.server.is_stopping:  # Linux delivers what arrives even after a shutdown for reading
            self.close_connection = True
            return
        request = Request(self.path, self.headers.get("Content-Type", ""), body)
        response = self.server.application(request)
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        if self.server.is_stopping:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: every request line holds the token."""

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read_exactly(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self._read_exactly(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass  # trailers
        return b"".join(chunks)

    def _read_exactly(self, size: int) -> bytes:
        if size < 0:
            raise ValueError("negative length")
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("the client left in the middle of its request")
        return data
