"""The admins' pages: totals, threads, failed deliveries and people."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from sayso._domain.errors import ConfigurationError
from sayso._domain.overview import Statistics
from sayso._service.oversight import Oversight
from sayso.server.inbox._live import live, version_of
from sayso.server.inbox._pages import go, render
from sayso.server.inbox._session import Posted, Session, SignedIn

router = APIRouter(prefix="/operator")

# Each is one of the bounds that the statistics count by.
_BANDS = {
    15: "Up to 15 s",
    60: "15 s to 1 min",
    300: "1 to 5 min",
    900: "5 to 15 min",
    3600: "15 min to 1 h",
    4 * 3600: "1 to 4 h",
    86400: "4 h to 1 day",
}


def _oversight(session: Session) -> Oversight:
    return Oversight(session.engine, session.viewer)


async def _page(
    request: Request, session: Session, name: str, read: Callable[[Oversight], dict[str, Any]]
) -> Response:
    return await live(
        request,
        session,
        (),
        lambda session: read(_oversight(session)),
        lambda facts: render(request, f"operator/{name}.html", version=version_of(facts), **facts),
    )


@router.get("")
async def overview(request: Request, session: SignedIn) -> Response:
    def read(oversight: Oversight) -> dict[str, Any]:
        totals = oversight.statistics()
        return {
            "pending": totals.pending,
            "decided": totals.decided,
            "given_up": totals.given_up,
            "mean": round(totals.seconds_to_decide / max(totals.decided, 1)),
            "bands": _bands(totals),
            "parked": oversight.threads(are_stopped=False),
            "stopped": oversight.threads(are_stopped=True),
        }

    return await _page(request, session, "overview", read)


def _bands(totals: Statistics) -> list[tuple[str, int]]:
    within = dict(totals.decided_within)
    counts = [0, *(within[bound] for bound in _BANDS), totals.decided]
    labels = [*_BANDS.values(), "Over a day"]
    return [(label, counts[n + 1] - counts[n]) for n, label in enumerate(labels)]


@router.get("/threads")
async def threads(
    request: Request,
    session: SignedIn,
    stopped: Annotated[str | None, Query(pattern="^[a-z0-9:]+$")] = None,
    parked: Annotated[str | None, Query(pattern="^[a-z0-9:]+$")] = None,
) -> Response:
    def read(oversight: Oversight) -> dict[str, Any]:
        return {
            "stopped": oversight.threads(True, stopped),
            "parked": oversight.threads(False, parked),
        }

    return await _page(request, session, "threads", read)


@router.post("/threads")
def steer_thread(request: Request, session: SignedIn, form: Posted) -> Response:
    oversight = _oversight(session)
    act = oversight.cancel_thread if form.get("do") == "cancel" else oversight.retry_thread
    act(form.get("thread", ""), form.get("agent", ""), form.get("runner", ""))
    return go(request, "operator/threads")


@router.get("/deliveries")
async def deliveries(
    request: Request,
    session: SignedIn,
    after: Annotated[str | None, Query(pattern="^[0-9]{1,18}$")] = None,
) -> Response:
    return await _page(
        request, session, "deliveries", lambda oversight: {"dead": oversight.dead_deliveries(after)}
    )


@router.post("/deliveries")
def retry_delivery(request: Request, session: SignedIn, form: Posted) -> Response:
    _oversight(session).retry_delivery(form.get("id", ""))
    return go(request, "operator/deliveries")


@router.get("/people")
def people(request: Request, session: SignedIn) -> Response:
    return _people(request, session)


@router.post("/people")
def connect(request: Request, session: SignedIn, form: Posted) -> Response:
    oversight, person = _oversight(session), form.get("person", "")
    try:
        return _people(request, session, invite=oversight.connect(person))
    except ConfigurationError as error:
        return _people(request, session, 422, error=str(error), typed=person)


def _people(request: Request, session: Session, status: int = 200, **facts: Any) -> Response:
    facts = {"invite": None, "error": None, "typed": ""} | facts
    everyone = _oversight(session).people()
    return render(request, "operator/people.html", status, people=everyone, **facts)
