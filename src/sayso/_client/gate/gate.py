"""One call's way through a gate: rules, the request, the wait, and the run."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from sayso._client.core import Core, read, until_decided, withdraw
from sayso._client.gate.invocation import Invocation
from sayso._client.gate.once import NOT_RUN, run_once
from sayso._client.gate.options import Options
from sayso._client.modes import Mode
from sayso._client.waiting import Waiter
from sayso._domain import jsondata, topics
from sayso._domain.asking import ask_again
from sayso._domain.calls import Call, NewCall, refusal
from sayso._domain.errors import InvalidAnswer, SaysoError, StorageError
from sayso._domain.pytypes import Arguments
from sayso._domain.request import Decision
from sayso._domain.submission import new_request_id
from sayso._domain.threads import ThreadKey

if TYPE_CHECKING:
    from sayso._client.backend import Backend

_RUNNING_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Refused:
    """Kept apart from exceptions, since the function itself may raise a refusal of its own."""

    error: SaysoError


@dataclass(frozen=True)
class Undecided:
    call: Call


@dataclass(frozen=True)
class Gate:
    """`name` is the default action, and `function` what a stored call knows the callable by."""

    core: Core
    options: Options
    name: str
    function: str


@dataclass(kw_only=True)
class Passage:
    """`step_key` makes a key for a call that has none, out of its fingerprint.

    With `before_deferring`, which may refuse the call, a worker runs it once it is approved.
    """

    gate: Gate
    mode: Mode
    invocation: Invocation
    waits: bool
    before_deferring: Callable[[Arguments], None] | None = None
    step_key: Callable[[str], str] | None = None
    thread: ThreadKey | None = None

    async def through(self) -> Any:
        """The call's result, `Refused`, or if it does not wait, `Undecided`."""
        options, mode, values = self.gate.options, self.mode, self.invocation.values
        needs_approval = await options.rule(mode, "when", values)
        key = await options.key(mode, values)
        if needs_approval is False and key is None and self.step_key is None:
            return await self.invocation.run({})
        self._arguments = self.invocation.snapshot()
        new = await self._new_call(key, needs_approval)
        self._engine: Backend = await mode.call(self.gate.core.engine)
        self._waiter = Waiter(self._engine, mode, options.timeout, "Nobody answered in time.")
        while True:
            try:
                return await self._follow(new)
            except _InvalidEdit as invalid:
                new = await self._ask_again(new, invalid)

    async def _new_call(self, key: str | None, needs_approval: bool | None) -> NewCall:
        gate, shown = self.gate, self._arguments.values
        fingerprint = jsondata.fingerprint([gate.function, jsondata.to_json(shown)])
        new = NewCall(
            id=new_request_id(),
            key=key or (self.step_key(fingerprint) if self.step_key else None),
            function=gate.function,
            action=gate.name,
            fingerprint=fingerprint,
            thread=self.thread,
        )
        if needs_approval is False:
            return new
        values = self.invocation.values | copy.deepcopy(dict(shown))
        if needs_approval and await gate.options.rule(self.mode, "auto_approve", values):
            return replace(await self._with_request(new), is_auto_approved=True)
        if self.before_deferring is not None:
            self.before_deferring(self._arguments)
        return replace(await self._with_request(new), is_deferred=self.before_deferring is not None)

    async def _with_request(self, new: NewCall) -> NewCall:
        made = await self.gate.options.submission(
            self.mode, self.gate.name, self.invocation, self._arguments
        )
        submission = replace(made, key=new.key)
        return replace(new, id=made.id, action=str(made.question.action), submission=submission)

    async def _ask_again(self, new: NewCall, invalid: "_InvalidEdit") -> NewCall:
        """Another process let through an edit that only this one's validators refuse."""
        first = (await self._with_request(new)).submission
        assert first is not None
        again = ask_again(first, invalid.decision, invalid.reason)
        return replace(new, id=again.id, key=again.key, submission=again, is_auto_approved=False)

    async def _follow(self, new: NewCall) -> Any:
        try:
            call = await self.mode.call(self._engine.open_call, new)
            decision = await self._decision(call) if call.is_asked else None
        except BaseException:
            if new.key is None and not new.is_deferred:  # nothing could ever run it
                with suppress(SaysoError):
                    await self.mode.call(withdraw, self._engine, new.id)
            raise
        if call.is_asked and decision is None:
            return Undecided(call)
        if decision is not None and not decision.approved:
            return Refused(refusal(call.action, decision))
        return await self._run(call, decision)

    async def _decision(self, call: Call) -> Decision[Any] | None:
        engine = self._engine
        if not self.waits:
            return (await self.mode.call(engine.get, call.id, engine.agent)).decision
        try:
            return await until_decided(
                engine, self._waiter, await read(engine, self._waiter, call.id)
            )
        except TimeoutError:
            reason, late = "Nobody answered in time.", None
            with suppress(StorageError):
                late = await self.mode.call(withdraw, engine, call.id, reason)
            if late is not None:
                return late
            now = datetime.now(UTC)
            return Decision(request_id=call.id, status="cancelled", decided_at=now, comment=reason)

    async def _run(self, call: Call, decision: Decision[Any] | None) -> Any:
        engine, mode = self._engine, self.mode
        waiter = Waiter(engine, mode, None, f"Call {call.id} is running elsewhere.")
        with engine.subscribe(topics.call(call.id)) as bell:
            while True:
                call = await waiter.read(bell, partial(engine.call, call.id, engine.agent))
                if call.status not in ("approved", "running"):
                    call.check_done()
                    return self.invocation.unpack(call)
                if call.is_deferred and self.before_deferring is not None:
                    return Undecided(call)
                if call.status == "approved":
                    approved = self._approved(decision)
                    result = await run_once(engine, mode, call, self.invocation, approved)
                    if result is not NOT_RUN:
                        return result
                await waiter.pause(bell, _RUNNING_POLL_SECONDS)

    def _approved(self, decision: Decision[Any] | None) -> dict[str, Any]:
        if decision is None:
            return dict(self._arguments.values)
        try:
            approved = self._arguments.restore(decision.args or {})
            if decision.edited:
                self.invocation.check(approved)
        except InvalidAnswer as reason:
            raise _InvalidEdit(decision, reason) from None
        return approved


class _InvalidEdit(Exception):
    def __init__(self, decision: Decision[Any], reason: InvalidAnswer) -> None:
        self.decision, self.reason = decision, reason
