"""A shorter way into the busiest routes."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from sayso.server._auth import access_of


class DirectRoute(APIRoute):
    """Calls an async endpoint as `endpoint(call, access, **path, **query)`.

    FastAPI works a route's parameters out anew for each call, which costs as much as reading a
    request. It still describes the route, and words what is wrong with a query.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general = super().get_route_handler()
        if not inspect.iscoroutinefunction(endpoint := self.endpoint):
            return general
        readers = {
            name: TypeAdapter(parameter.annotation)
            for name, parameter in inspect.signature(endpoint).parameters.items()
            if parameter.default is not parameter.empty
        }

        async def direct(call: Request) -> Response:
            try:
                values = {
                    name: reader.validate_python(call.query_params[name])
                    for name, reader in readers.items()
                    if name in call.query_params
                }
            except ValidationError:
                return await general(call)
            # Not all of `path_params`: the path that the application is mounted at may have some.
            values |= {name: call.path_params[name] for name in self.param_convertors}
            response: Response = await endpoint(call, await access_of(call), **values)
            return response

        return direct
