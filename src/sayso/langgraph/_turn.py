"""Moving one thread as far as its answers allow. Only the holder of its lease does this."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphDrained, is_invalid_resume
from langgraph.types import Command
from pydantic import ValidationError

from sayso._client.modes import Mode
from sayso._domain import pytypes
from sayso._domain.errors import LeaseLost, StorageError
from sayso._domain.submission import random_id
from sayso._domain.text import describe_error, listed
from sayso._domain.threads import ENDED, STOPPED, Step, ThreadRecord, ThreadStatus
from sayso.langgraph._collisions import Collisions
from sayso.langgraph._config import Given, Missing, merged
from sayso.langgraph._graph import STRICT_RESUME, Graph, StopWhen
from sayso.langgraph._pauses import BREAKPOINT, WAKE, Changes, Pauses
from sayso.langgraph._position import Position, read_position
from sayso.langgraph._progress import Progress
from sayso.langgraph._questions import Questions
from sayso.langgraph._steps import THREAD

if TYPE_CHECKING:
    from sayso._service.engine import Engine
    from sayso._store.leases import Lease

log = logging.getLogger("sayso.langgraph")

_LOST = "The graph's checkpointer no longer has this thread, so no answer can be applied."
_RACE = (
    "Several tools in one ToolNode called interrupt(), and LangGraph could give an answer to the "
    "wrong one. Use gated_tool, or create_agent, which runs each call on its own."
)
_FORGETFUL = (
    "The answer was not applied: the graph asked that same question again. A subgraph compiled "
    "with checkpointer=False cannot be resumed, so leave that argument out."
)


class _Rest(Exception):
    """The thread can go no further for now."""

    def __init__(self, status: ThreadStatus, reason: str | None = None) -> None:
        self.status, self.reason = status, reason


class _Answers(dict[str, Any]):
    """A resume map that notes which of its answers a task has picked up."""

    def __init__(self, answers: Mapping[str, Any]) -> None:
        super().__init__(answers)
        self.unread = set(answers)

    def __getitem__(self, interrupt_id: str) -> Any:
        self.unread.discard(interrupt_id)
        return super().__getitem__(interrupt_id)


@dataclass(frozen=True)
class _Call:
    """`slots` are the pauses that the call answers."""

    input: Any = None
    slots: tuple[str, ...] = ()
    ends_thread: bool = False


@dataclass(kw_only=True)
class Turn:
    engine: "Engine"
    mode: Mode
    graph: Graph
    questions: Questions
    lease: "Lease"
    record: ThreadRecord
    input: Any
    # The config and context for a call, given the turn and the checkpoint's metadata.
    settings: Callable[[Progress, Mapping[str, Any]], Awaitable[Given]]
    stream_options: Mapping[str, Any]
    should_stop: Callable[[], bool]
    # What stopped the thread, if it was raised in this process.
    cause: Exception | None = field(default=None, init=False)
    position: Position | None = field(default=None, init=False)
    has_finished_graph: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._progress = Progress.of(self.record)
        self._pauses = Pauses(self.engine, self.mode, self.questions, self._progress)
        self._has_just_run = False
        self._revive = False

    async def advance(self) -> AsyncGenerator[Any, None]:
        """Yields the graph's chunks. At its end, `record` is stored and is not `running`."""
        if not self._follow_order():
            await self._save(self.record.status, self.record.error)
            return
        while self.record.status not in ENDED:
            self.position = position = await read_position(self.graph, self.record.key.thread_id)
            try:
                call, given = await self._prepare(position)
            except _Rest as rest:
                await self._rest(rest)
                return
            if self.record.status in ENDED:  # cancelled meanwhile
                return
            async with aclosing(self._run(call, given)) as chunks:
                async for chunk in chunks:
                    yield chunk
            if self.record.status in STOPPED:
                return
            await self.refresh()

    async def refresh(self) -> None:
        """Called before decisions are read, so that a later one leaves the thread due."""
        stored = await self.mode.call(self.engine.thread, self.record.key)
        self.record = stored or self.record

    def _follow_order(self) -> bool:
        """False for a failed thread that nobody has retried."""
        record, progress = self.record, self._progress
        self._revive = record.status in STOPPED and record.order is not None
        if record.status != "failed":
            return True
        if record.order == "ask_again" and progress.has_started:
            self._pauses.drop_all("The thread was retried, and asks again.")
            if progress.answered_at is None:
                progress.hold = random_id()
            progress.rewind = progress.answered_at is not None
        return record.order is not None

    async def _prepare(self, position: Position) -> tuple[_Call, Given]:
        """Decide on the next call, and record the attempt before it is made."""
        try:
            call = await self._plan(position)
            given = await self.settings(self._progress, position.snapshot.metadata or {})
            for slot in call.slots:
                self._progress.pauses[slot].sent = True
            self._progress.is_dirty = True
            await self._save("running")
        except (_Rest, StorageError, LeaseLost):
            raise
        except Missing as missing:
            raise _Rest("stalled", str(missing)) from None
        except Exception as error:
            raise self._cannot_ask(error) from None
        return call, given

    def _cannot_ask(self, error: Exception) -> _Rest:
        self.cause = error
        self._pauses.changes = replace(self._pauses.changes, pauses={}, ask=[], watch=[])
        return _Rest(
            "stalled", f"Its question could not be asked or answered. {describe_error(error)}"
        )

    async def _rest(self, rest: _Rest) -> None:
        try:
            await self._save(rest.status, rest.reason)
        except (StorageError, LeaseLost):
            raise
        except Exception as error:  # a request was refused, and nothing was stored
            await self._save("stalled", self._cannot_ask(error).reason)

    async def _plan(self, position: Position) -> _Call:
        progress = self._progress
        if not progress.has_started and position.checkpoint == progress.checkpoint:
            if self.input is None:
                raise _Rest("stalled", "The graph never got its input. Invoke it with that again.")
            return _Call(self.input)
        progress.has_started = True
        if position.checkpoint is None:
            self._pauses.drop_all(_LOST)
            vars(progress).update(vars(Progress(turn=progress.turn)))
            raise _Rest("failed", f"{_LOST} New input starts it afresh.")
        if progress.rewind:
            return _Call()
        self._catch_up(position)
        if position.is_finished:
            self._pauses.drop_all("The graph has finished.")
            self.has_finished_graph = self._has_just_run
            raise _Rest("finished")
        if call := await self._at_breakpoint(position):
            return call
        if progress.is_dirty:
            return _Call()  # until this returns, a listed interrupt may be one already answered
        return await self._at_interrupts(position)

    def _catch_up(self, position: Position) -> None:
        progress = self._progress
        is_untouched = not progress.is_dirty and not self._has_just_run
        if position.checkpoint == progress.checkpoint:
            gone = [p for p in progress.pauses.values() if tuple(p.node) not in position.nodes]
            if gone and (is_untouched or position.is_finished):
                raise _Rest(
                    "failed",
                    f"It is paused in {' > '.join(gone[0].node)}, a node that the graph no longer "
                    "has there, so the answer was not applied. Restore that name, and retry.",
                )
        elif is_untouched:
            was_held = any(slot.startswith(BREAKPOINT) for slot in progress.pauses)
            self._pauses.drop_all("The graph's thread was changed while it was paused.")
            progress.is_dirty, progress.hold = True, random_id() if was_held else None
        else:
            self._pauses.drop(lambda slot: True, "The graph has moved on.")
        if position.checkpoint != progress.checkpoint:
            progress.checkpoint, progress.spent = position.checkpoint, []

    async def _at_breakpoint(self, position: Position) -> _Call | None:
        """Any call at all would pass a breakpoint, so none is made before it is approved."""
        progress = self._progress
        approved = [key for key in progress.approved_breakpoints if key in position.breakpoints]
        waiting = {key: held for key, held in position.breakpoints.items() if key not in approved}
        if not (waiting or progress.hold or progress.is_dirty or position.snapshot.interrupts):
            progress.hold = random_id()  # it stopped by itself, in a subgraph that is not visible
        if progress.hold:
            waiting[progress.hold] = sorted(path for path in position.nodes if len(path) == 1)
        if not waiting:
            return None
        progress.has_paused = True
        held = sorted({path for paths in waiting.values() for path in paths})
        slot, decision = await self._pauses.at_breakpoint(position, waiting, held)
        if decision is None:
            raise _Rest("waiting")
        if not decision.approved:
            return _Call(slots=(slot,), ends_thread=True)
        del progress.pauses[slot]
        progress.approved_breakpoints = [*approved, *waiting]
        progress.hold, progress.answered_at, progress.is_dirty = None, None, True
        return _Call()

    async def _at_interrupts(self, position: Position) -> _Call:
        progress, interrupts = self._progress, position.interrupts
        progress.has_paused = True
        new = [slot for slot in interrupts if slot not in progress.pauses]
        if {*new, *map(_any_id, new)} & set(progress.spent):
            raise _Rest("failed", _FORGETFUL)
        replies = await self._pauses.at_interrupts(position, revive=self._revive)
        self._revive = False
        if not replies.ready and replies.dead_ends:
            ended = listed([f"{one.request_id} ({one.status})" for one in replies.dead_ends])
            raise _Rest("stalled", f"The graph has no way to take a refusal of {ended}.")
        if not replies.ready:
            raise _Rest("waiting")
        # An answer that LangGraph validates goes alone, so that a refusal is known to be its own.
        together = [slot for slot in replies.ready if interrupts[slot].response_schema is None]
        slots = together or list(replies.ready)[:1]
        answers = {
            interrupts[s].id: replies.ready[s] for s in slots if replies.ready[s] is not WAKE
        }
        progress.answered_at = position.checkpoint
        return _Call(Command(resume=_Answers(answers)) if answers else None, tuple(slots))

    async def _run(self, call: _Call, given: Given) -> AsyncGenerator[Any, None]:
        progress, key = self._progress, self.record.key
        collisions = Collisions()
        own = {"thread_id": key.thread_id, STRICT_RESUME: True, THREAD: key}
        config: Any = merged(given.config, {"configurable": own})
        if progress.has_started:
            config.pop("run_id", None)  # it names one call
        control = StopWhen(lambda: self.should_stop() or not self.lease.held)
        options = {**self.stream_options, "context": given.context, "control": control}
        try:
            if call.ends_thread or progress.rewind:
                # A rewind forks only from a checkpoint that has a successor.
                await self.graph.end(config)
            if progress.rewind:
                config["configurable"] |= {
                    "checkpoint_id": progress.answered_at,
                    "checkpoint_ns": "",
                }
            if not call.ends_thread:
                config = merge_configs(config, {"callbacks": [collisions]})
                async with aclosing(self.graph.stream(call.input, config, options)) as chunks:
                    async for chunk in chunks:
                        yield chunk
        except GraphDrained:
            raise LeaseLost("The thread was left for another process.") from None
        except StorageError:
            raise
        except Exception as error:
            await self._after_error(call, error)
            return
        for slot in call.slots:
            del progress.pauses[slot]
        resume = getattr(call.input, "resume", None)
        unread = resume.unread if isinstance(resume, _Answers) else ()
        progress.spent += [_any_id(s) if s.partition(":")[0] in unread else s for s in call.slots]
        progress.rewind, progress.hold = False, None
        self._has_just_run = True
        if collisions.found():
            await self._save("failed", _RACE)
        else:
            progress.is_dirty = False

    async def _after_error(self, call: _Call, error: Exception) -> None:
        if is_invalid_resume(error) and isinstance(error, ValidationError) and len(call.slots) == 1:
            pause = self._progress.pauses[call.slots[0]]
            pause.sent, pause.refusal = False, str(pytypes.refusal(error))
            return
        self.cause = error
        await self._save("failed", describe_error(error))

    async def _save(self, status: ThreadStatus, error: str | None = None) -> None:
        changes = self._pauses.changes
        progress = replace(self._progress, pauses=self._progress.pauses | changes.pauses)
        record = replace(self.record, status=status, error=error, progress=progress.as_json())
        if record != self.record or record.due or status == "running" or changes != Changes():
            step = Step(record, changes.ask, changes.watch, changes.abandon, changes.abandon_all)
            self.record = await self.mode.call(self.engine.save_thread, self.lease, step)
        self._progress.pauses = progress.pauses
        self._pauses.changes = Changes()
        self._has_just_run = False


def _any_id(slot: str) -> str:
    """Where nothing is checkpointed, a question comes back under a new id on every run."""
    return f"*:{slot.partition(':')[2]}"
