"""Keeping a thread's requests in step with the questions that its graph has open."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from langgraph.types import Interrupt

from sayso._client.modes import Mode
from sayso._domain import jsondata
from sayso._domain.asking import ask_again
from sayso._domain.errors import ConfigurationError, InvalidAnswer
from sayso._domain.request import Decision
from sayso._domain.submission import Submission
from sayso._domain.text import listed
from sayso.langgraph._dialects import own
from sayso.langgraph._dialects.base import NO_REPLY, Part
from sayso.langgraph._position import NodePath, Position
from sayso.langgraph._progress import Pause, Progress
from sayso.langgraph._questions import Questions, reply_to

if TYPE_CHECKING:
    from sayso._client.backend import Backend

log = logging.getLogger("sayso.langgraph")

BREAKPOINT = "breakpoint:"
# In place of a resume value: the paused tool only has to run again.
WAKE: Any = object()


@dataclass
class Changes:
    """What is to be committed together with the thread's next record."""

    pauses: dict[str, Pause] = field(default_factory=dict)
    ask: list[Submission] = field(default_factory=list)
    watch: list[str] = field(default_factory=list)
    abandon: dict[str, str] = field(default_factory=dict)
    abandon_all: str | None = None


@dataclass
class Replies:
    """Resume values by slot, and the decisions that leave their interrupt with none."""

    ready: dict[str, Any] = field(default_factory=dict)
    dead_ends: list[Decision[Any]] = field(default_factory=list)


class Pauses:
    def __init__(self, engine: "Backend", mode: Mode, questions: Questions, progress: Progress):
        self._engine = engine
        self._mode = mode
        self._questions = questions
        self._progress = progress
        self._woken_for: list[str] = []
        self.changes = Changes()

    def drop(self, is_gone: Callable[[str], bool], reason: str) -> None:
        for slot in [slot for slot in self._progress.pauses if is_gone(slot)]:
            pause = self._progress.pauses.pop(slot)
            if not pause.sent:
                self.changes.abandon |= dict.fromkeys(pause.requests, reason)
                log.warning("No answer to %s will be applied. %s", listed(pause.requests), reason)

    def drop_all(self, reason: str) -> None:
        self.drop(lambda slot: True, reason)
        self.changes.abandon_all = reason

    async def at_breakpoint(
        self, position: Position, keys: Collection[str], held: list[NodePath]
    ) -> tuple[str, Decision[Any] | None]:
        slot = BREAKPOINT + jsondata.fingerprint(sorted(keys))
        self.drop(lambda old: old.startswith(BREAKPOINT) and old != slot, "The graph has moved on.")
        if slot in self._progress.pauses:
            [request_id] = self._progress.pauses[slot].requests
            return slot, (await self._decisions([request_id]))[request_id]
        names = [" > ".join(path) for path in held]
        calls = next(
            (position.tool_calls[path] for path in held if position.tool_calls[path]), None
        )
        shown = {"details": {"tool_calls": calls}} if calls else {}
        part = Part(f"Continue with {listed(names)}?", shown, bool)
        interrupt = Interrupt({"next": names}, jsondata.fingerprint(slot))
        request_id = await self._ask(part, interrupt, position)
        self.changes.pauses[slot] = Pause([request_id], list(held[0]))
        return slot, None

    async def at_interrupts(self, position: Position, *, revive: bool) -> Replies:
        """`revive` asks again where a request ended with nothing to resume with."""
        interrupts, replies = position.interrupts, Replies()
        self.drop(lambda slot: slot not in interrupts, "The graph no longer asks this question.")
        decisions = await self._decisions(self._progress.request_ids)
        for slot, interrupt in interrupts.items():
            pause = self._progress.pauses.get(slot)
            if pause is None:
                self.changes.pauses[slot] = await self._open(interrupt, position)
                continue
            decided = [d for one in pause.requests if (d := decisions[one]) is not None]
            if len(decided) < len(pause.requests):
                continue
            if own.gate_request(interrupt.value):
                replies.ready[slot] = WAKE
                self._woken_for += [one.request_id for one in decided if one and not one.edited]
            else:
                await self._reply(slot, interrupt, position, decided, replies, revive)
        return replies

    async def count_unused_approvals(self) -> int:
        """Of the gated calls that the graph was last woken for: those that it did not make."""
        woken, self._woken_for = self._woken_for, []
        calls = [await self._mode.call(self._engine.call, one, self._engine.agent) for one in woken]
        return min(1, sum(call.status == "approved" for call in calls))

    async def _open(self, interrupt: Interrupt, position: Position) -> Pause:
        node = position.node_of[interrupt.id]
        if cached := [path for path in position.cached if node[: len(path)] == path]:
            raise ConfigurationError(
                f"The node {cached[0][-1]} has a cache policy, so one person's answer would be "
                "reused for other runs. Ask in a node that has none."
            )
        if request_id := own.gate_request(interrupt.value):
            self.changes.watch.append(request_id)
            return Pause([request_id], list(node))
        dialect, reading = self._questions.read(interrupt, node[-1], None)
        asked = [await self._ask(part, interrupt, position) for part in reading.parts]
        return Pause(asked, list(node), dialect)

    async def _reply(
        self,
        slot: str,
        interrupt: Interrupt,
        position: Position,
        decisions: list[Decision[Any]],
        replies: Replies,
        revive: bool,
    ) -> None:
        pause = self._progress.pauses[slot]
        _, reading = self._questions.read(interrupt, pause.node[-1], pause.dialect)
        values, requests = [], []
        for part, decision in zip(reading.parts, decisions, strict=True):
            value, refusal = NO_REPLY, pause.refusal
            try:
                value = value if refusal else reply_to(part, decision)
            except InvalidAnswer as error:
                refusal = str(error)
            request_id = decision.request_id
            if refusal or (value is NO_REPLY and revive):
                refused = (decision, refusal) if refusal else None
                request_id = await self._ask(part, interrupt, position, refused)
            elif value is NO_REPLY:
                replies.dead_ends.append(decision)
            values.append(value)
            requests.append(request_id)
        if requests != pause.requests:
            self.changes.pauses[slot] = replace(pause, requests=requests, sent=False, refusal=None)
        elif not any(value is NO_REPLY for value in values):
            replies.ready[slot] = reading.combine(values)

    async def _ask(
        self,
        part: Part,
        interrupt: Interrupt,
        position: Position,
        refused: tuple[Decision[Any], str] | None = None,
    ) -> str:
        submission = await self._questions.submission(
            self._mode, part, interrupt, position, self._progress.ask
        )
        self.changes.ask.append(ask_again(submission, *refused) if refused else submission)
        return self.changes.ask[-1].id

    async def _decisions(self, ids: list[str]) -> dict[str, Decision[Any] | None]:
        found = await self._mode.call(self._engine.get_many, ids) if ids else []
        if len(found) < len(set(ids)):
            raise ConfigurationError("A request of this thread is missing from Sayso's database.")
        return {request.id: request.decision for request in found}
