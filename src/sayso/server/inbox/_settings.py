"""A person's own channels and devices."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from sayso._domain.people import Invite
from sayso._service.inbox import Inbox
from sayso.server.inbox._pages import go, render
from sayso.server.inbox._session import Posted, Session, SignedIn

router = APIRouter()

_SWITCH = "channel:"


@router.get("/settings")
def settings(request: Request, session: SignedIn) -> Response:
    return _draw(request, session, None)


@router.post("/settings")
def invite_device(request: Request, session: SignedIn) -> Response:
    return _draw(request, session, Inbox(session.engine, session.viewer).invite_device())


@router.post("/channels")
def switch_channels(request: Request, session: SignedIn, form: Posted) -> Response:
    wanted = {
        name.removeprefix(_SWITCH): state == "on"
        for name, state in form.items()
        if name.startswith(_SWITCH)
    }
    Inbox(session.engine, session.viewer).switch_channels(wanted)
    return go(request, "settings?saved")


def _draw(request: Request, session: Session, invite: Invite | None) -> Response:
    inbox = Inbox(session.engine, session.viewer)
    return render(
        request,
        "settings.html",
        devices=inbox.devices(),
        channels=inbox.channels(),
        invite=invite,
        saved="saved" in request.query_params,
    )
