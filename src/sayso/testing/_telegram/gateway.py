"""Takes a request through the token check, injected faults, the method and the call log."""

import json
import re
import threading
from typing import Any, NamedTuple
from urllib.parse import unquote

from .errors import ApiError
from .faults import Failure, Schedule
from .methods import BotMethods
from .params import Params, decode_request
from .server import Request, Response
from .world import World

ROUTE = re.compile(r"/bot([^/]+)/([^/]*)")
# A 502 comes from the proxy in front of the Bot API, which does not speak JSON.
BAD_GATEWAY_PAGE = b"<html><body><h1>502 Bad Gateway</h1></body></html>"


class Call(NamedTuple):
    """One Bot API request, with its parameters as sent and the HTTP status it was given."""

    method: str
    params: dict[str, Any]
    status: int


class Gateway:
    def __init__(self, world: World, methods: BotMethods, token: str) -> None:
        self.calls: list[Call] = []
        self.failures: Schedule[Failure] = Schedule()
        self.delays: Schedule[float] = Schedule()
        self._world = world
        self._methods = methods
        self._token = token
        self._recovered = threading.Event()
        self._is_closed = False

    def known_method(self, name: str) -> str | None:
        """The usual spelling of a method's name; Telegram ignores case."""
        return next((each for each in self._methods.by_name if each.lower() == name.lower()), None)

    def recover(self) -> None:
        with self._world.monitor.changing():
            self.failures.clear()
            self.delays.clear()
            self._recovered.set()
            self._recovered = threading.Event()

    def close(self) -> None:
        with self._world.monitor.changing():
            self._is_closed = True
            self._world.updates.end_poll()
            self.recover()

    def handle(self, request: Request) -> Response:
        path, _, query = request.target.partition("?")
        route = ROUTE.fullmatch(unquote(path))
        if not route:
            return _refusal(ApiError(404, "Not Found"))
        token, method = route[1], self.known_method(route[2]) or route[2]
        values: dict[str, Any] = {}
        unreadable = None
        try:
            values = decode_request(query, request.content_type, request.body)
        except ApiError as error:
            unreadable = error

        delay = None
        # One hold of the lock, so that whoever sees a call's effect also finds it in the log.
        with self._world.monitor.changing():
            recovered = self._recovered
            try:
                self._admit(token, method, unreadable)
                params = Params(values)
                delay = self.delays.take(method, params.integer("chat_id"))
                response = _json(200, {"ok": True, "result": self._perform(method, params)})
            except ApiError as error:
                response = _refusal(error)
            self.calls.append(Call(method, values, response.status))
        if delay:
            recovered.wait(min(delay, threading.TIMEOUT_MAX))
        return response

    def _admit(self, token: str, method: str, unreadable: ApiError | None) -> None:
        if self._is_closed:
            raise ApiError(502, "Bad Gateway")
        if token != self._token:
            raise ApiError(401, "Unauthorized")
        if method not in self._methods.by_name:
            raise ApiError(404, "Not Found")
        if unreadable:
            raise unreadable

    def _perform(self, method: str, params: Params) -> Any:
        perform = self._methods.by_name[method]
        failure = self.failures.take(method, params.integer("chat_id"))
        if failure is None:
            return perform(params)
        if failure.delivered:
            try:
                perform(params)
            except ApiError:
                raise failure.error() from None  # a refusal gets lost like any other answer
        raise failure.error()


def _json(status: int, body: dict[str, Any]) -> Response:
    return Response(status, json.dumps(body).encode(), {"Content-Type": "application/json"})


def _refusal(error: ApiError) -> Response:
    if error.status == 502:
        return Response(502, BAD_GATEWAY_PAGE, {"Content-Type": "text/html"})
    response = _json(error.status, error.to_json())
    if "retry_after" in error.parameters:
        response.headers["Retry-After"] = str(error.parameters["retry_after"])
    return response
