"""Noticing tools that race for one answer.

The tools of one plain `ToolNode` share a task. If several call `interrupt()`, LangGraph lists one
of their questions and hands its answer to whichever tool gets there first.
"""

import time
from collections import defaultdict
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt

from sayso.langgraph._dialects import own

_TIME_TO_BEGIN_SECONDS = 0.02


class Collisions(BaseCallbackHandler):
    run_inline = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = True

    def __init__(self) -> None:
        self._raised: defaultdict[str, dict[int, Interrupt]] = defaultdict(dict)

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        for interrupt in error.args[0] if isinstance(error, GraphInterrupt) else ():
            self._raised[interrupt.id][id(interrupt)] = interrupt  # outer tools pass it on
            # A blocking ToolNode drops the calls that have not begun, and they would race unseen.
            time.sleep(_TIME_TO_BEGIN_SECONDS)

    def found(self) -> bool:
        return any(
            len(rivals) > 1 and not all(own.is_own(one.value) for one in rivals.values())
            for rivals in self._raised.values()
        )
