"""Running an approved call, unless somebody has begun it."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sayso._client.gate.invocation import Invocation
from sayso._client.modes import Mode
from sayso._domain import topics
from sayso._domain.calls import Call, CallStatus, Outcome
from sayso._domain.errors import SaysoError, TooLarge
from sayso._domain.jsondata import NotStorable

if TYPE_CHECKING:
    from sayso._client.backend import Backend
    from sayso._store.keeper import Lease

log = logging.getLogger("sayso")

NOT_RUN: Any = object()


async def run_once(
    engine: "Backend", mode: Mode, call: Call, invocation: Invocation, approved: Mapping[str, Any]
) -> Any:
    """The result, or `NOT_RUN` if the call was not this process's to run."""
    lease = engine.lease(topics.call(call.id))
    status: CallStatus | None = None
    outcome = Outcome()
    try:
        if not await mode.call(lease.acquire):
            return NOT_RUN
        status = "approved"  # if it is cut short from here, it has not begun
        if (await mode.call(engine.claim_call, lease, call.id)).status != "running":
            status = None
            return NOT_RUN
        status = "unknown"
        try:
            result = await invocation.run(approved)
        except Exception as error:
            status, outcome = "failed", Outcome(error=invocation.describe(error))
            raise
        status, outcome = "done", _to_keep(call, invocation, result)
        return result
    finally:
        await mode.call(_report, engine, lease, call, status, outcome)


def _to_keep(call: Call, invocation: Invocation, result: Any) -> Outcome:
    if call.key is None and not call.is_deferred:
        return Outcome(error="Its result went to its caller, and was not stored.")
    try:
        return invocation.pack(result)
    except NotStorable as error:
        return Outcome(error=f"Its result was not stored, because it {error}.")


def _report(
    engine: "Backend", lease: "Lease", call: Call, status: CallStatus | None, outcome: Outcome
) -> None:
    try:
        if status is not None:
            try:
                engine.report_call(lease, call.id, status, outcome)
            except TooLarge:
                unstored = Outcome(error="Its result was not stored, because it is too large.")
                engine.report_call(lease, call.id, status, unstored)
    except SaysoError as error:  # the caller still gets what the function gave
        log.error("The outcome of call %s (%s) could not be stored. %s", call.id, status, error)
    finally:
        lease.release()
