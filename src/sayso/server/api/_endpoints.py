"""Serving a declared route: from a call's key and fields to the service's method and its reply.

FastAPI's own routes are not used. They work out their parameters anew for each call, which costs as
much as reading a request, and they parse a body before any key or limit has been checked.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from datetime import datetime
from functools import cache, cached_property, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, NotRequired, Union, get_args, get_origin

import pydantic
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, ValidationInfo
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from sayso._client import routes
from sayso._client.routes import FORMS, Parameter, Route, fields_of, read_arguments
from sayso._domain.admin import Page
from sayso._domain.errors import InvalidCall, SaysoError, StorageError
from sayso._domain.exports import Format
from sayso._domain.requests import json_form
from sayso._domain.requests import request as requests
from sayso._domain.runs import RunClaim, SavedRun
from sayso._domain.text import listed, shorten
from sayso._service.engine import Engine
from sayso.server._downloads import file_response
from sayso.server._http import context_of, json_response, read_body, read_json
from sayso.server.api._keys import Caller, checked_caller, remembered_caller

MAX_WAIT_SECONDS = 60


@dataclass(eq=False)
class Model:
    """Validates some fields, and describes them for OpenAPI.

    An unknown field is refused: skipping `arg` would approve a call without its edit.
    """

    name: str
    fields: Mapping[str, Parameter]

    @cached_property
    def type(self) -> Any:
        hints = {
            name: _json_type(one.hint) if one.is_required else NotRequired[_json_type(one.hint)]
            for name, one in self.fields.items()
        }
        return pydantic.with_config(extra="forbid")(TypedDict(self.name, hints))  # type: ignore[operator]

    @cached_property
    def adapter(self) -> TypeAdapter[dict[str, Any]]:
        return TypeAdapter(self.type)

    def validate(self, given: Mapping[str, Any], caller: str) -> dict[str, Any]:
        refuse_unknown(given, self.fields, "field")
        try:
            return self.adapter.validate_python(given, context=caller)
        except ValidationError as error:
            first = error.errors()[0]
            name = shorten(".".join(map(str, first["loc"])), 60)
            detail = f"Give `{name}`." if first["type"] == "missing" else f"{name}: {first['msg']}."
            raise InvalidCall(detail, name) from None


def refuse_unknown(given: Collection[str], known: Collection[str], what: str) -> None:
    for name in given:
        if name not in known:
            others = f", only {listed(list(known))}" if known else ""
            raise InvalidCall(f"There is no {what} {shorten(name, 60)!r} here{others}.", name)


def _json_type(hint: Any) -> Any:
    """The type that validates the JSON form of `hint`, and turns it into the Python value."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        notes = [Field(description=one) if isinstance(one, str) else one for one in args[1:]]
        return Annotated[_json_type(args[0]), *notes]
    if origin in (Union, UnionType):
        return reduce(or_, map(_json_type, args))
    if origin in (Sequence, Collection):
        return list[_json_type(args[0])]  # type: ignore[misc]
    if isinstance(hint, type) and is_dataclass(hint):
        return _json_object(hint)
    return pydantic.AwareDatetime if hint is datetime else hint


@cache
def _json_object(kind: Any) -> Any:
    read = FORMS[kind].read if kind in FORMS else kind

    def build(fields: dict[str, Any], call: ValidationInfo) -> Any:
        return read(**read_arguments(read, fields | {"caller": call.context}))

    model = Model(f"{kind.__name__}Input", fields_of(read)).type
    model.__doc__ = None if kind in FORMS else kind.__doc__
    return Annotated[model, AfterValidator(build)]


class Endpoint:
    """`part` is the attribute of the engine that has the route's method, if it is not its own."""

    def __init__(
        self, part: str | None, route: Route, handler: Callable[["ApiCall"], Awaitable[Response]]
    ) -> None:
        self.part, self.route, self._handler = part, route, handler
        fields = fields_of(route.function)
        if route.waits_for:
            about = f"Seconds to wait for {route.waits_for}, cut to {MAX_WAIT_SECONDS}."
            fields["wait"] = Parameter("wait", Annotated[float, Field(ge=0), about], 0)
        if route.exports:
            about = "In place of a page, send all that match as CSV or JSON Lines."
            fields["format"] = Parameter("format", Annotated[Format, about], None)
        if route.takes_file:
            del fields["data"]
        in_path = {name: fields.pop(name) for name in route.path_fields}
        self.query = {} if route.has_body else fields
        self.url = Model(f"{route.name}_url", in_path | self.query)
        self.body = Model(f"{route.name}_body", fields if route.has_body else {})

    async def handle(self, request: Request) -> Response:
        route = request.scope["route"] = self.route  # for the log
        # Not all of `path_params`: the path that the application is mounted at may have some.
        in_url = {name: request.path_params[name] for name in route.path_fields}
        if slashes := "".join(in_url.values()).count("/"):
            # A slash in a name has to be escaped, or `/people/ana/` would create a person "ana/".
            raw_path = request.scope.get("raw_path")
            if raw_path is not None and raw_path.lower().count(b"%2f") < slashes:
                raise HTTPException(404)
        caller = await remembered_caller(request)
        try:
            return await self._serve(request, caller, in_url)
        except StorageError:
            raise
        except SaysoError:
            # The refusal may have come before the key's check, and a revoked key learns nothing.
            if (current := await checked_caller(request)).key == caller.key:
                raise
        return await self._serve(request, current, in_url)

    async def _serve(self, request: Request, caller: Caller, in_url: dict[str, Any]) -> Response:
        route, engine = self.route, caller.engine
        if request.method in ("POST", "PUT"):
            await read_body(request, route.max_bytes)
        context_of(request).rate_limit.spend(caller.key.id)
        engine.require(route.permission.action, route.permission.roles)
        fields = self.url.validate(in_url | read_query(request, self.query), engine.agent)
        if route.takes_file:
            fields["data"] = await read_body(request)
        body = await read_json(request) if self.body.fields else None
        if not isinstance(body, dict | None):
            raise InvalidCall("The body must be a JSON object.")
        return await self._handler(ApiCall(request, caller, self, fields, body or {}))


def read_query(request: Request, known: Mapping[str, Parameter]) -> dict[str, Any]:
    """A misspelt parameter is refused: skipping `?gruop=` would remove a person altogether."""
    if not request.scope["query_string"]:
        return {}
    refuse_unknown(request.query_params, known, "parameter")
    found: dict[str, Any] = {}
    for name in request.query_params:
        values = request.query_params.getlist(name)
        is_list = known[name].is_list
        if len(values) > 1 and not is_list:
            raise InvalidCall(f"The query has {name!r} twice.", name)
        found[name] = values if is_list else values[0]
    return found


@dataclass
class Operation:
    """The service's method with its arguments. Calling it blocks.

    The key is checked only now, since it may have been revoked during a slow upload.
    """

    caller: Caller
    method: Callable[..., Any]
    args: list[Any]

    def __call__(self) -> Any:
        self.caller.check()
        return self.method(*self.args)

    def in_database(self) -> Any:
        """For a method that does nothing but transactions, each of which then checks the key."""
        return self.caller.checking(self.method, *self.args)


@dataclass
class ApiCall:
    """One call that its key's role allows. `url_fields` have been validated, and `body` has not."""

    request: Request
    caller: Caller
    endpoint: Endpoint
    url_fields: dict[str, Any]
    body: dict[str, Any]

    @property
    def engine(self) -> Engine:
        return self.caller.engine

    def operation(self) -> Operation:
        """Validates the body."""
        endpoint, caller = self.endpoint, self.engine.agent
        declared = endpoint.route.function
        fields = self.url_fields | endpoint.body.validate(self.body, caller) | {"caller": caller}
        given = read_arguments(declared, fields)
        service = getattr(self.engine, endpoint.part) if endpoint.part else self.engine
        arguments = [given.get(one.name, one.default) for one in routes.parameters(declared)]
        return Operation(self.caller, getattr(service, declared.__name__), arguments)

    def reply(self, operation: Operation, result: Any) -> Response:
        route = self.endpoint.route
        if route.signature.return_annotation is None:
            return Response(status_code=204)
        if route.gives_file:
            return file_response(result)
        is_new = route.creates and result.id == operation.args[0].id
        return json_response(_as_json(result), 201 if is_new else 200)


def _as_json(result: Any) -> Any:
    if isinstance(result, requests.Request):
        return json_form.request_data(result) | {"source": result.source}
    if isinstance(result, Page):
        return {"items": [_as_json(item) for item in result.items], "next": result.next}
    if isinstance(result, RunClaim | SavedRun):
        return vars(result) | {"requests": [_as_json(one) for one in result.requests]}
    if isinstance(result, list):
        return {"items": [_as_json(item) for item in result]}
    return result
