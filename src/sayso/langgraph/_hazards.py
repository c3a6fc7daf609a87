"""Noticing the pauses whose answer LangGraph could lose, or hand to the wrong question.

Within one task, LangGraph numbers interrupts and subgraph calls in the order that they arrive. That
order does not repeat between the tools of one `ToolNode`, nor between a node's retry attempts.
"""

import re
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Interrupt

from sayso.langgraph._dialects import own

_TIME_TO_BEGIN_SECONDS = 0.02
_HANDLER = re.compile(r"\|__\w*error_handler")

_SHARED_ANSWER = (
    "Several tools in one ToolNode called interrupt(), and LangGraph could give an answer to the "
    "wrong one. Use gated_tool, or create_agent, which runs each call on its own."
)
_SHARED_SUBGRAPHS = (
    "Several tools in one ToolNode ran subgraphs and one of those paused, so LangGraph could "
    "resume the wrong one. Use create_agent, or Send, which run each call on its own."
)
_RETRIED = (
    "A subgraph paused during a retry of the node that calls it, so LangGraph could resume the "
    "wrong call. Put the retry policy on the subgraph's nodes."
)


def let_other_calls_begin() -> None:
    """At its first pause, a blocking ToolNode drops the calls that have not begun."""
    time.sleep(_TIME_TO_BEGIN_SECONDS)


class Hazards(BaseCallbackHandler):
    """Watches one call to a graph. A task is known by its checkpoint namespace."""

    run_inline = True
    ignore_llm = ignore_chat_model = ignore_retriever = True

    def __init__(self) -> None:
        self.raised: set[str] = set()
        self._task_of: dict[UUID, str] = {}
        self._tool_above: dict[UUID, UUID] = {}
        self._from_tools: defaultdict[str, dict[int, Interrupt]] = defaultdict(dict)
        self._paused_tools: set[UUID] = set()
        self._tools_with_subgraphs: defaultdict[str, set[UUID]] = defaultdict(set)
        self._failed_tasks: set[str] = set()
        self._has_paused_in_retry = False

    def on_chain_start(self, *args: Any, run_id: UUID, **run: Any) -> None:
        task = self._task_of[run_id] = _task(run)
        if (tool := self._tool_above.get(run["parent_run_id"])) is not None:
            self._tool_above[run_id] = tool
            if task != self._task_of[tool]:
                self._tools_with_subgraphs[self._task_of[tool]].add(tool)

    def on_tool_start(self, *args: Any, run_id: UUID, **run: Any) -> None:
        task = self._task_of[run_id] = _task(run)
        outer = self._tool_above.get(run["parent_run_id"])
        self._tool_above[run_id] = outer if outer and self._task_of[outer] == task else run_id

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **run: Any) -> None:
        task = self._task_of.get(run_id, "")
        if not isinstance(error, GraphBubbleUp):
            self._failed_tasks.add(task)
        elif isinstance(error, GraphInterrupt):
            if "|" not in _HANDLER.sub("", task):
                self.raised.update(interrupt.id for interrupt in error.args[0])
            parts = task.split("|")
            callers = {"|".join(parts[:n]) for n, part in enumerate(parts) if part.isdecimal()}
            self._has_paused_in_retry |= bool(callers & self._failed_tasks)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **run: Any) -> None:
        if isinstance(error, GraphInterrupt):
            self._paused_tools.add(run_id)
            for interrupt in error.args[0]:  # outer tools pass the same object on
                self._from_tools[interrupt.id][id(interrupt)] = interrupt
            let_other_calls_begin()  # or they would race unseen

    def found(self) -> str | None:
        for rivals in self._from_tools.values():
            if len(rivals) > 1 and not all(own.is_own(one.value) for one in rivals.values()):
                return _SHARED_ANSWER
        for tools in self._tools_with_subgraphs.values():
            if len(tools) > 1 and tools & self._paused_tools:
                return _SHARED_SUBGRAPHS
        return _RETRIED if self._has_paused_in_retry else None


def _task(run: Mapping[str, Any]) -> str:
    return str((run.get("metadata") or {}).get("langgraph_checkpoint_ns", ""))


class Answers(dict[str, Any]):
    """A resume map that notes which of its answers a task has picked up."""

    def __init__(self, answers: Mapping[str, Any]) -> None:
        super().__init__(answers)
        self.unread = set(answers)

    def __getitem__(self, interrupt_id: str) -> Any:
        self.unread.discard(interrupt_id)
        return super().__getitem__(interrupt_id)
