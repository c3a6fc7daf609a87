"""Deciding a thread's next call to its graph, from where it stands and what has been answered."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langgraph.types import Command

from sayso._domain.submission import random_id
from sayso._domain.text import listed
from sayso._domain.threads import ThreadStatus
from sayso.langgraph._hazards import Answers, Hazards
from sayso.langgraph._pauses import BREAKPOINT, WAKE, Pauses
from sayso.langgraph._position import Position
from sayso.langgraph._progress import Progress

# A node that kills its process would otherwise be run, and kill one, for ever.
_MAX_ATTEMPTS = 10

_LOST = "The graph's checkpointer no longer has this thread, so no answer can be applied."
_FORGETFUL = (
    "The answer was not applied: the graph asked that same question again. A subgraph compiled "
    "with checkpointer=False cannot be resumed, so leave that argument out."
)
_ROLLED_BACK = (
    "The graph asked a question again whose answer it had taken. A late write from a frozen "
    "process can undo an answer in the checkpoint. Retry with ask_again=True (--ask-again), which "
    "asks this node's questions anew."
)
_UNLISTED = (
    "The graph paused on a question that LangGraph leaves out of its state, as it does one from an "
    "error_handler. Have the handler go to a node that asks."
)
_CHANGING = (
    "Twice a gated tool was approved and then called with other arguments. They change each time "
    "the node runs (a time, a random id, a model's words): work those out in an earlier node."
)


class Rest(Exception):
    """The thread can go no further for now."""

    def __init__(self, status: ThreadStatus, reason: str | None = None) -> None:
        self.status, self.reason = status, reason


@dataclass(frozen=True)
class NextCall:
    """`slots` are the pauses that the call answers."""

    input: Any = None
    slots: tuple[str, ...] = ()
    ends_thread: bool = False

    def answers_any(self, interrupt_ids: Collection[str]) -> bool:
        return any(slot.partition(":")[0] in interrupt_ids for slot in self.slots)


class Plan:
    def __init__(self, progress: Progress, pauses: Pauses, input: Any) -> None:
        self._progress, self._pauses, self._input = progress, pauses, input
        # What was seen of a call that has returned since the last save.
        self.just_seen: Hazards | None = None
        self._revive = False
        self._has_looked_again = False

    def retry(self, *, has_failed: bool, ask_again: bool) -> None:
        progress, self._revive = self._progress, True
        progress.attempts = progress.unused_approvals = 0
        if has_failed and ask_again and progress.has_started:
            self._pauses.drop_all("The thread was retried, and asks again.")
            if progress.answered_at is None:
                progress.hold = random_id()
            progress.rewind = progress.answered_at is not None

    async def next_call(self, position: Position) -> NextCall:
        progress = self._progress
        if not progress.has_started and position.checkpoint == progress.checkpoint:
            if self._input is None:
                raise Rest("stalled", "The graph never got its input. Invoke it with that again.")
            return NextCall(self._input)
        progress.has_started, progress.is_lost = True, position.checkpoint is None
        if progress.is_lost:  # answers are kept: this may only be the wrong checkpointer
            self._pauses.changes.abandon_all = _LOST
            raise Rest("failed", f"{_LOST} New input starts it afresh.")
        if progress.is_tangled and not progress.rewind:
            self._pauses.drop_all("The step was retried from its start.")
            progress.answered_at, progress.rewind = position.checkpoint, True
        if progress.rewind:
            return NextCall()
        self._catch_up(position)
        if position.is_finished:
            self._pauses.drop_all("The graph has finished.")
            raise Rest("finished")
        if self._is_unlisted(position):
            progress.is_dirty = progress.has_paused = True
            self._fail_if_seen_before(_UNLISTED)
        if call := await self._at_breakpoint(position):
            return call
        if progress.is_dirty and progress.attempts >= _MAX_ATTEMPTS:
            raise Rest("failed", f"One step was cut short {_MAX_ATTEMPTS} times in a row.")
        if progress.is_dirty:
            return NextCall()  # until this returns, a listed interrupt may be one already answered
        return await self._at_interrupts(position)

    def note_attempt(self, call: NextCall) -> None:
        for slot in call.slots:
            self._progress.pauses[slot].sent = True
        self._progress.is_dirty = True
        self._progress.attempts += 1

    def note_return(self, call: NextCall, seen: Hazards) -> None:
        progress, resume = self._progress, getattr(call.input, "resume", None)
        unread = resume.unread if isinstance(resume, Answers) else ()
        for slot in call.slots:
            del progress.pauses[slot]
            progress.spent.append(_any_id(slot) if slot.partition(":")[0] in unread else slot)
        progress.rewind, progress.hold, progress.attempts = False, None, 0
        progress.is_dirty = progress.is_tangled = seen.found() is not None
        self.just_seen = seen

    def _catch_up(self, position: Position) -> None:
        progress = self._progress
        is_untouched = not progress.is_dirty and self.just_seen is None
        if position.checkpoint == progress.checkpoint:
            gone = [p for p in progress.pauses.values() if tuple(p.node) not in position.nodes]
            if gone and (is_untouched or position.is_finished):
                raise Rest(
                    "failed",
                    f"It is paused in {' > '.join(gone[0].node)}, a node that the graph no longer "
                    "has there, so the answer was not applied. Restore that name, and retry.",
                )
            return
        if is_untouched:
            was_held = any(slot.startswith(BREAKPOINT) for slot in progress.pauses)
            self._pauses.drop_all("The graph's thread was changed while it was paused.")
            progress.is_dirty, progress.hold = True, random_id() if was_held else None
        else:
            self._pauses.drop(lambda slot: True, "The graph has moved on.")
            progress.config_at = progress.config_at or position.checkpoint
        progress.checkpoint, progress.spent = position.checkpoint, []
        self._has_looked_again = False
        progress.attempts = progress.unused_approvals = 0

    def _is_unlisted(self, position: Position) -> bool:
        raised = self.just_seen.raised if self.just_seen else set()
        return bool(raised) and not raised & position.node_of.keys()

    def _fail_if_seen_before(self, reason: str) -> None:
        """The first time, it may be a write that the last holder began before it froze."""
        if self._has_looked_again:
            raise Rest("failed", reason)
        self._has_looked_again = True

    async def _at_breakpoint(self, position: Position) -> NextCall | None:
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
            raise Rest("waiting")
        if not decision.approved:
            return NextCall(slots=(slot,), ends_thread=True)
        del progress.pauses[slot]
        progress.approved_breakpoints = [*approved, *waiting]
        progress.hold, progress.answered_at, progress.is_dirty = None, None, True
        return NextCall()

    async def _at_interrupts(self, position: Position) -> NextCall:
        progress, interrupts = self._progress, position.interrupts
        progress.has_paused = True
        new = [slot for slot in interrupts if slot not in progress.pauses]
        if {*new, *map(_any_id, new)} & set(progress.spent):
            self._fail_if_seen_before(_ROLLED_BACK if {*new} & {*progress.spent} else _FORGETFUL)
            return NextCall()
        progress.unused_approvals += await self._pauses.count_unused_approvals()
        if progress.unused_approvals > 1:
            self._pauses.drop_all(_CHANGING)
            progress.is_dirty = True
            raise Rest("failed", _CHANGING)
        replies = await self._pauses.at_interrupts(position, revive=self._revive)
        self._revive = False
        if not replies.ready and replies.dead_ends:
            ended = listed([f"{one.request_id} ({one.status})" for one in replies.dead_ends])
            raise Rest("stalled", f"The graph has no way to take a refusal of {ended}.")
        if not replies.ready:
            raise Rest("waiting")
        # An answer that LangGraph validates goes alone, so that a refusal is known to be its own.
        together = [slot for slot in replies.ready if interrupts[slot].response_schema is None]
        slots = together or list(replies.ready)[:1]
        ready = {interrupts[slot].id: replies.ready[slot] for slot in slots}
        answers = Answers({name: value for name, value in ready.items() if value is not WAKE})
        progress.answered_at = position.checkpoint
        return NextCall(Command(resume=answers) if answers else None, tuple(slots))


def _any_id(slot: str) -> str:
    """Where nothing is checkpointed, a question comes back under a new id on every run."""
    return f"*:{slot.partition(':')[2]}"
