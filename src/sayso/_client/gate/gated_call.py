"""Taking one call through a gate (ask, wait, run once), and the `needs_approval` decorator."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from sayso._client import questions
from sayso._client.core import Core, decision_of, until_decided, withdraw
from sayso._client.gate import frameworks, notes
from sayso._client.gate.execution import NOT_RUN, run_once
from sayso._client.gate.frameworks import NodeRefusals
from sayso._client.gate.function import Function
from sayso._client.gate.gate import Gate
from sayso._client.gate.invocation import Invocation
from sayso._client.questions import EditCheck, forget
from sayso._client.waiting import AWAITING, BLOCKING, GRACE_SECONDS, Mode, Waiter, briefly, run_sync
from sayso._domain import jsondata, topics
from sayso._domain.calls.call import Call, NewCall, Pending, name_in, refusal
from sayso._domain.errors import (
    ApprovalExpired,
    InvalidAnswer,
    InvalidQuestion,
    RequestNeeded,
    SaysoError,
    StorageError,
)
from sayso._domain.forms import python_types
from sayso._domain.requests.decision import Decision
from sayso._domain.requests.request import DECISIVE, Request
from sayso._domain.requests.submission import Submission, ask_again, new_request_id
from sayso._domain.runs import RunKey
from sayso._store.db.coordination import Subscription

if TYPE_CHECKING:
    from sayso._client.backend import Backend

_RUNNING_POLL_SECONDS = 1.0
_TIMED_OUT = "Nobody answered in time."
_LAPSED = "Its approval was not used in time."
_PAUSED_TOO_LONG = "The operator has paused this agent, and the time to wait has run out."
_PAUSED = (
    "The operator has paused this agent. The call stays approved, and runs when it is made again "
    "after the pause."
)


@dataclass(frozen=True)
class Refused:
    """This is returned and not raised, since the function may raise a refusal of its own."""

    error: SaysoError


@dataclass(frozen=True)
class Undecided:
    """The call has not run yet, and its gate does not wait for it."""

    call: Call
    # Nobody has to answer: a worker is about to run it, or will once a pause is over.
    is_approved: bool = False


@dataclass
class GatedCall:
    core: Core
    gate: Gate
    mode: Mode
    invocation: Invocation
    thread: RunKey | None = None
    # Makes a key for a call that has none, out of its fingerprint.
    step_key: Callable[[str], str] | None = None
    refusals: NodeRefusals | None = None
    # Set once the call has run on an approval with an edit or a comment.
    to_tell: Decision[Any] | None = field(default=None, init=False)
    _cannot_defer: InvalidQuestion | None = field(default=None, init=False)

    @property
    def edit(self) -> Decision[Any] | None:
        """A decorated function's result may be a program's, so only an edit adds a note to it."""
        return self.to_tell if self.to_tell and self.to_tell.edited else None

    async def run(self) -> Any:
        """The call's result, or `Refused`, or `Undecided` if the gate does not wait."""
        gate, mode, values = self.gate, self.mode, self.invocation.values
        needs_approval = await gate.rule(mode, "when", values)
        key = await gate.key(mode, values)
        if needs_approval is False:
            if key is None and self.step_key is None and await self._is_unrestricted():
                return await self.invocation.run({})
            self.gate = gate.without_routing()
        self._inheritance = questions.current_inheritance()
        new = await self._new_call(key, needs_approval)
        if self.refusals and (earlier := self.refusals.repeated(new.fingerprint)):
            return Refused(earlier)
        self._backend = await mode.call(self.core.backend)
        self._waiter = Waiter(self._backend, mode, gate.timeout, _TIMED_OUT)
        while True:
            try:
                result = await self._follow(new)
            except RequestNeeded:
                if new.submission is not None:
                    raise
                new = await self._with_request(new)
                continue
            except _CannotRun as invalid:
                self.to_tell = None
                again = ask_again(await self._submission(new.key), *invalid.args)
                new = replace(new, id=again.id, key=again.key, submission=again)
                new = replace(new, is_auto_approved=False, needs_approval=True)
                continue
            if gate.defer and isinstance(result, Undecided) and not new.is_deferred:
                new = await self._deferred(new, result.call)
                continue
            if self.refusals and isinstance(result, Refused):
                self.refusals.note(new.fingerprint, result.error)
            return result

    @cached_property
    def _check(self) -> EditCheck:
        """Made only for a request, since other calls may have arguments that cannot be shown."""
        return self.gate.edit_check(self.invocation, self._inheritance)

    async def _is_unrestricted(self) -> bool:
        """Only the service knows whether a rule or a pause covers a call that needs no approval."""
        try:
            action = await self.gate.action(self.mode, self.invocation)
        except Exception:  # it may expect only calls that need approval
            return False  # under a policy, making the request raises this again
        backend = await self.mode.call(self.core.backend)
        with Waiter(backend, self.mode, self.gate.timeout).limit():
            return await self.mode.call(backend.is_unrestricted, action)

    async def _new_call(self, key: str | None, needs_approval: bool | None) -> NewCall:
        call, call_id = self.invocation, new_request_id()
        try:
            fingerprint = jsondata.fingerprint([name_in(call.function_id), call.identity()])
        except InvalidQuestion:
            if needs_approval is not False or key or self.step_key:
                raise
            fingerprint = call_id  # nobody is to see these arguments, and no call can repeat it
        new = NewCall(
            id=call_id,
            key=key or (self.step_key(fingerprint) if self.step_key else None),
            function=call.function_id,
            action=call.name,
            fingerprint=fingerprint,
            needs_approval=needs_approval is not False,
            thread=self.thread,
        )
        if needs_approval is False:
            return new
        values = call.values | copy.deepcopy(dict(call.shown.values))
        if needs_approval and await self.gate.rule(self.mode, "auto_approve", values):
            new = replace(new, is_auto_approved=True)
        else:
            new = replace(new, is_deferred=self.gate.defer)
        return await self._with_request(new)

    async def _with_request(self, new: NewCall) -> NewCall:
        """A call that the agent lets through is deferred only if a rule or a pause holds it up."""
        made = None
        if self.gate.defer:
            try:
                made = await self._submission(new.key, self.invocation.source_to_store())
            except InvalidQuestion as error:
                if new.is_deferred:
                    raise
                self._cannot_defer = error
        made = made or await self._submission(new.key)
        python_types.remember_for_request(new.id, made.question.schema, like=made.id)
        made = replace(made, id=new.id)
        return replace(new, action=str(made.question.action), submission=made)

    async def _deferred(self, new: NewCall, call: Call) -> NewCall:
        if self._cannot_defer is not None:
            await self.mode.call(withdraw, self._backend, call.id, "It could not be deferred.")
            raise self._cannot_defer
        return replace(new, is_deferred=True)

    async def _submission(self, key: str | None, source: Any = None) -> Submission:
        gate, run = self.gate, self._inheritance
        made = await gate.submission(self.invocation, run, self.mode)
        made = self._check.attached(replace(made, key=key, source=source))
        unknown = run.functions(gate.given).keys() & set(DECISIVE) if run else ()
        if source is not None and made.checks_edits and unknown:
            raise InvalidQuestion(
                f"This call cannot be deferred: its worker could not work out {min(unknown)} for "
                "an edit, which is a function of the Runner's. Give the function its own."
            )
        if source is not None and made.question.attachments and "attachments" not in gate.given:
            raise InvalidQuestion(
                "This call cannot be deferred: its worker could not check the attachments, which "
                "are the Runner's. Give the function its own."
            )
        return made

    async def _follow(self, new: NewCall) -> Any:
        try:
            with self._waiter.limit():
                call = await self.mode.call(self._backend.open_call, new)
            await self.invocation.opened(call)
            if new.submission is not None and new.submission.checks_edits:
                self._check.remember(self._backend, call.id)
            request = await self._request(call) if call.is_asked else None
        except RequestNeeded:
            raise
        except BaseException:
            if new.key is None and not new.is_deferred:  # no later call or worker could run it
                with suppress(SaysoError):
                    await self.mode.call(withdraw, self._backend, new.id)
            raise
        if request is None and call.is_asked:
            return Refused(refusal(call.action, _gave_up(call, _TIMED_OUT)))
        if request is not None and request.decision is None:
            return Undecided(call)
        forget(call.id)
        if request is not None and new.is_deferred and call.id == new.id:
            # Only a rule's denial is raised, so that a quick person or worker changes nothing.
            decision = decision_of(request)
            if decision.approved or decision.rule is None:
                return Undecided(call, is_approved=notes.is_approved_unasked(decision))
        if request is None or decision_of(request).approved:
            return await self._run(call, request)
        if call.status in ("unknown", "done"):
            # After a restore from a backup, it may have run on an approval that is now lost.
            call = await self.mode.call(self._backend.call, call.id, self._backend.agent)
            if call.status in ("unknown", "done"):
                call.check_done()
                return self.invocation.unpack(call)
        return Refused(refusal(call.action, decision_of(request)))

    async def _request(self, call: Call) -> Request | None:
        """None if the wait has timed out."""
        backend = self._backend
        read = partial(backend.get, call.id, backend.agent)
        if not self.gate.waits:
            return await self._check.settle(backend, self.mode, await self.mode.call(read))
        try:
            request = await self._waiter.read_once(read)
            return await until_decided(backend, self._waiter, request, self._check)
        except TimeoutError:
            with suppress(StorageError):
                return await self.mode.call(withdraw, backend, call.id, _TIMED_OUT)
            return None

    async def _run(self, call: Call, request: Request | None) -> Any:
        backend, mode = self._backend, self.mode
        waiter = Waiter(backend, mode, None, f"Call {call.id} is running elsewhere.")
        read_call = partial(backend.call, call.id, backend.agent)
        is_told = request is not None and notes.is_worth_telling(decision_of(request))
        self.to_tell = request.decision if request and is_told else None
        is_unasked = request is not None and notes.is_approved_unasked(decision_of(request))
        with backend.subscribe(topics.call(call.id)) as subscription:
            while True:
                call = await waiter.read(subscription, read_call)
                if request is None and call.is_asked:
                    raise RequestNeeded("Another caller has had this call judged.")
                if call.status == "refused":
                    self.to_tell = None
                    return Refused(refusal(call.action, await self._why_stopped(call, waiter)))
                if outdated := call.outdated():
                    self.to_tell = None
                    return Refused(outdated)
                if call.status not in ("approved", "running"):
                    call.check_done()
                    return self.invocation.unpack(call)
                can_defer = call.is_paused and call.is_asked and self._cannot_defer is None
                if self.gate.defer and (call.is_deferred or can_defer):
                    return Undecided(call, is_approved=is_unasked or call.is_paused)
                if call.status == "approved":
                    await self.invocation.before_claim(call)
                if call.is_paused:
                    if not await self._wait_for_unpause(call, waiter, subscription):
                        return Refused(_held_up(call))
                    continue
                if call.status == "approved":
                    approved = await self._approved(request)
                    change = await self._file_change(request, approved)
                    result = await run_once(backend, mode, call, self.invocation, approved, change)
                    if result is not NOT_RUN:
                        return result
                await waiter.pause(subscription, _RUNNING_POLL_SECONDS)

    async def _why_stopped(self, call: Call, waiter: Waiter) -> Decision[Any]:
        """A new policy has taken its approval back, or that has lapsed unused."""
        read = partial(self._backend.get, call.id, self._backend.agent)
        decision = (await waiter.read_once(read)).decision if call.is_asked else None
        return _gave_up(call, _LAPSED) if decision is None or decision.approved else decision

    async def _wait_for_unpause(
        self, call: Call, waiter: Waiter, subscription: Subscription
    ) -> bool:
        """False at the `timeout`. A call with a key keeps its approval, for a repeat."""
        try:
            await (self._waiter if self.gate.waits else waiter).pause(subscription)
        except BaseException as interruption:
            if call.key is None and not call.is_deferred:  # no later call or worker could run it
                with suppress(SaysoError):
                    await self.mode.call(_let_lapse, self._backend, call.id)
            if isinstance(interruption, TimeoutError):
                return False
            raise
        return True

    async def _approved(self, request: Request | None) -> Any:
        if request is None:
            with suppress(InvalidQuestion):
                return dict(self.invocation.shown.values)
            return {}  # it has no key, and its arguments cannot be copied
        try:
            return await self._check.approved(self.mode, request, can_ask_again=True)
        except InvalidAnswer as reason:
            raise _CannotRun(decision_of(request), reason) from None

    async def _file_change(self, request: Request | None, approved: Mapping[str, Any]) -> str:
        if request is None or not notes.is_by_people(request.decision):
            return ""
        return await self._check.file_change(self.mode, request, approved)


def _gave_up(call: Call, comment: str) -> Decision[Any]:
    now = datetime.now(UTC)
    return Decision[Any](request_id=call.id, status="cancelled", decided_at=now, comment=comment)


def _let_lapse(backend: "Backend", call_id: str) -> None:
    release = partial(backend.release_key, call_id, call_id)
    backend.clean_up(partial(briefly, release), GRACE_SECONDS)


def _held_up(call: Call) -> SaysoError:
    if call.key is None:
        return refusal(call.action, _gave_up(call, _PAUSED_TOO_LONG))
    return ApprovalExpired(f"{call.action} has not run yet. {_PAUSED}", _gave_up(call, _PAUSED))


class _CannotRun(Exception):
    """The approved arguments are not valid here. Its `args` are the decision and the reason."""


def decorator(core: Core, given: Mapping[str, Any]) -> Callable[[Any], Any]:
    gate = Gate(given)

    def decorate(target: Any) -> Any:
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        function = Function(target, gate)
        if gate.defer:
            core.deferred.register(function)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await _call(core, AWAITING, function, args, kwargs)

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return run_sync(_call(core, BLOCKING, function, args, kwargs))

        return function.copy_signature_to(awaited if function.is_async else blocking)

    return decorate


async def _call(core: Core, mode: Mode, function: Function, args: Any, kwargs: Any) -> Any:
    gate, caller = function.gate, frameworks.current_caller()
    is_tool_call = caller in ("langchain", "agent")
    invocation = function.bind(args, kwargs, is_validated=caller != "program")
    refusals = NodeRefusals(is_tool_call=is_tool_call)
    call = GatedCall(core, gate, mode, invocation, refusals=refusals)
    result = await call.run()
    if isinstance(result, Undecided):
        return Pending(result.call.id, result.call.action, result.is_approved)
    if isinstance(result, Refused):
        if gate.explains_refusal:
            return str(result.error)
        frameworks.let_refusals_reach_the_model()
        raise result.error
    takes_text = isinstance(result, str) and (gate.explains_refusal or caller == "mcp")
    if call.edit is not None and (is_tool_call or takes_text):
        return frameworks.with_edit_note(result, call.edit, may_have_artifact=caller == "langchain")
    return result
