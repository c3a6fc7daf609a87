"""The routes that manage who can be asked."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from sayso._domain.people import Invite, Profile
from sayso.server._auth import Caller
from sayso.server._bodies import json_response, read_object
from sayso.server._description import field, fields, operation

router = APIRouter(prefix="/v1/people", tags=["people"])

_CHANNEL_OF = {"email": "email", "telegram_id": "telegram", "slack_id": "slack"}
_PERSON = fields(
    {
        "name": field("string", "Shown to others."),
        "groups": field("array string", "Groups to join.", items={"type": "string"}),
        "admin": field("boolean", "Whether they get the operator's view in the web inbox."),
        "email": field("string", "Their email address."),
        "telegram_id": field("integer string", "Their Telegram user id."),
        "slack_id": field("string", "Their Slack member id."),
    }
)


@router.put("/{id}", openapi_extra=operation(Profile, _PERSON))
async def save_person(request: Request, access: Caller, id: str) -> Response:
    """Create a person, or add to one. What is not given stays as it is."""
    body = await read_object(request, _PERSON["properties"])
    given = {name: value for name, value in body.items() if value is not None}
    groups = given.get("groups", [])
    addresses = {
        channel: str(given[name]) if isinstance(given[name], int) else given[name]
        for name, channel in _CHANNEL_OF.items()
        if name in given
    }
    groups = groups if isinstance(groups, list) else [groups]
    profile = await run_in_threadpool(
        access.add_person, id, given.get("name"), groups, addresses, given.get("admin")
    )
    return json_response(profile)


@router.delete("/{id}", status_code=204, openapi_extra=operation(None, statuses=(204,)))
def remove_person(
    access: Caller,
    id: str,
    group: Annotated[str | None, Query(description="Remove them from this group only.")] = None,
) -> Response:
    """Remove a person. Their open votes no longer count, and their keys are revoked."""
    access.remove_person(id, group)
    return Response(status_code=204)


@router.post("/{id}/connect", openapi_extra=operation(Invite))
def connect(access: Caller, id: str) -> Response:
    """Make a single-use link that connects a person's phone. Creates an unknown person."""
    return json_response(access.connect(id))
