"""A caller that keeps the server waiting for the body of its call."""

import socket
from http.client import HTTPResponse


def send_slowly(request, meanwhile):
    """The status for an httpx2 request. `meanwhile` runs once the server asks for the body."""
    url, headers = request.url, {**request.headers, "expect": "100-continue"}
    lines = [f"{request.method} {url.raw_path.decode()} HTTP/1.1", *map(": ".join, headers.items())]
    with socket.create_connection((url.host, url.port), 30) as line, line.makefile("rb") as replies:
        line.sendall("\r\n".join([*lines, "", ""]).encode())
        assert replies.readline() + replies.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        meanwhile()
        line.sendall(request.read())
        with HTTPResponse(line) as response:
            response.begin()
            return response.status
