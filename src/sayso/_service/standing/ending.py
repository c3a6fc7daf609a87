"""Ending a standing approval early, which also stops the calls it covered that have not begun."""

from collections.abc import Collection
from dataclasses import replace

from sayso._domain.requests import answers
from sayso._domain.requests.request import Request
from sayso._domain.standing.grant import Grant
from sayso._service.context import ServiceContext
from sayso._service.policy import enforce
from sayso._service.requests import lifecycle
from sayso._service.standing import giving, listing
from sayso._store import requests, standing
from sayso._store.admin import audit
from sayso._store.db.database import Tx

_STOPPED = "The standing approval that covered this was ended before it could run."
_RESTORED = "The database was restored from a backup."


def revoke(
    tx: Tx, grant_id: str, by: str, *, is_operator: bool = False, channel: str | None = None
) -> Grant:
    """`by` revokes one of their own or, as an operator, anyone's. Doing so twice is no error."""
    only = None if is_operator else by
    listing.find(tx, grant_id, only)
    tx.lock_directory()  # so that no call is covered or claimed after they are told that it is over
    grant = listing.find(tx, grant_id, only)
    if grant.status in ("revoked", "ended"):
        return grant
    revoked = replace(grant, status="revoked", revoked_by=by)
    _end(tx, revoked, "standing_revoked", by, channel)
    return revoked


def end_lost_rights(
    tx: Tx, context: ServiceContext, givers: Collection[str] | None = None
) -> list[str]:
    """After a change to people or to the policy, under the directory's lock. Returns their ids.

    Each use checks the right too. Ending the grant keeps it from coming back with the right.
    """
    ended = []
    for grant in standing.in_effect(tx):
        if givers is None or grant.by in givers:
            request = lifecycle.find(tx, grant.request_id)
            if why := giving.missing_right(tx, context, request, grant.by):
                _end(tx, replace(grant, status="ended", reason=why), "standing_ended", grant.by)
                ended.append(grant.id)
    return ended


def end_after_restore(tx: Tx) -> None:
    """The backup cannot know of later uses and revocations. The restore holds the covered calls."""
    active = [grant for grant in standing.in_effect(tx) if grant.status == "active"]
    for grant in active:
        ended = replace(grant, status="ended", reason=_RESTORED)
        _record(tx, ended, "standing_ended", grant.by)
    standing.store_expiries(tx)


def _end(tx: Tx, grant: Grant, event: str, person: str, channel: str | None = None) -> None:
    _record(tx, grant, event, person, channel)
    unused = enforce.unused_approvals(tx) if grant.used else []
    for request in requests.in_batches(tx, standing.covered_among(tx, grant.id, unused)):
        if request.status == "approved":
            stop(tx, request.id, grant.id)


def revoked_grant_of(tx: Tx, request: Request) -> str | None:
    """The id of the grant that covered this request, if it was revoked or lost its right since.

    Of a pruned grant, Sayso cannot tell. After a restore, the operator decides on each call.
    """
    if request.decision is None or (grant_id := request.decision.standing) is None:
        return None
    grant = standing.get(tx, grant_id)
    if grant is None or (grant.status in ("revoked", "ended") and grant.reason != _RESTORED):
        return grant_id
    # `end_lost_rights` passes over one that has run out, which a clock set back can make active.
    first = lifecycle.find(tx, grant.request_id)
    return grant_id if giving.missing_right(tx, ServiceContext(), first, grant.by) else None


def stop(tx: Tx, request_id: str, grant_id: str) -> None:
    undecided = replace(lifecycle.find(tx, request_id, lock=True), decision=None)
    reason = f"{_STOPPED} It has to be asked anew."
    stopped = answers.withdraw(undecided, "cancelled", reason, tx.moment)
    enforce.take_back(tx, stopped, _STOPPED, standing=grant_id)


def _record(tx: Tx, grant: Grant, event: str, person: str, channel: str | None = None) -> None:
    standing.save(tx, grant)
    request = lifecycle.find(tx, grant.request_id)
    said = {"person": person, "channel": channel, "reason": grant.reason}
    audit.record(tx, event, request, standing=grant.id, **said)
