"""Deliberate bugs, patched into a case's processes, which the matrix has to catch."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from sayso import Sayso
from sayso._service import calls
from sayso._store import calls as call_rows
from sayso.langgraph._plan import NextCall, Plan


@dataclass(frozen=True)
class Mutant:
    """It has to show as `violation` when `fault` strikes `shape` at points of these `kinds`."""

    patch: Callable[[], None]
    violation: str
    fault: str
    shape: str
    kinds: tuple[str, ...]


def _skip_invoke_none():
    """After a crash, resend each answer whose interrupt is still listed."""
    next_call = Plan.next_call

    async def careless(plan, position):
        call = await next_call(plan, position)
        is_recovery = call == NextCall() and plan._progress.is_dirty and position.interrupts
        return await plan._at_interrupts(position) if is_recovery else call

    Plan.next_call = careless


def _rerun_cut_short_calls():
    calls._lose = lambda tx, call: call_rows.change(tx, call.id, "approved")


def _confirm_before_commit():
    decide = Sayso.decide
    Sayso.decide = lambda *args, **answer: threading.Timer(0.01, decide, args, answer).start()


MUTANTS = {
    "skips-invoke-none": Mutant(_skip_invoke_none, "wrong", "kill", "subgraph", ("put_writes",)),
    "reruns-calls": Mutant(_rerun_cut_short_calls, "twice", "kill", "gated_tool", ("call",)),
    "confirms-early": Mutant(
        _confirm_before_commit, "lost", "kill-desk", "looping", ("confirmed",)
    ),
}
