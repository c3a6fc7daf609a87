"""The graphs of the matrix. Each tells the journal of every answer that reaches its code."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

from sayso import AsyncSayso
from sayso.langgraph import aask_human, ask_human, gated_tool, human_interrupt
from tests.chaos import answers, journal
from tests.chaos.answers import APPROVED, EDITED, IN_PLACE, REJECTED
from tests.chaos.path import Shape
from tests.chaos.paths import _programs
from tests.chaos.points import reach
from tests.langgraph.graphs import builder

LATE_IMPORTS = tuple(
    f"langchain_core.tracers.{name}" for name in ("context", "run_collector", "stdout")
)

_ROUNDS = [[EDITED, REJECTED], [APPROVED]]
_CALLS = (EDITED, REJECTED, APPROVED)
_CHAT = {"messages": [("user", "Pay them.")]}


def results(state):
    """Pairs of a question and what the graph's state has for it."""
    replies = [one for one in state.get("messages", []) if one.type == "tool"]
    return [*state.get("log", []), *([one.tool_call_id, one.text] for one in replies)]


def _got(question, answer):
    journal.note("delivered", question=question, answer=answer)
    reach("node")
    return [question, answer]


def _asks(*questions):
    return lambda state: {"log": [_got(question, interrupt(question)) for question in questions]}


def _in_mode(human, node):
    async def awaited(state):
        return node(state)

    return awaited if isinstance(human, AsyncSayso) else node


def _rows(human, *rows):
    return builder(*[{name: _in_mode(human, node) for name, node in row.items()} for row in rows])


def sequential(human, saver):
    return _rows(human, {"two": _asks("q_1", "q_2")}, {"one": _asks("q_3")}).compile(saver)


def parallel(human, saver):
    branches = {"left": _asks("q_left1", "q_left2"), "right": _asks("q_right")}
    return _rows(human, branches, {"join": lambda state: {}}).compile(saver)


def looping(human, saver):
    graph = _rows(human, {"round": lambda state: _asks(f"q_{len(state['log']) + 1}")(state)})
    graph.add_conditional_edges("round", lambda state: "round" if len(state["log"]) < 3 else END)
    return graph.compile(saver)


def subgraph(human, saver):
    inner = _rows(human, {"two": _asks("q_inner1", "q_inner2")}).compile()
    return builder({"inner": inner}, {"outer": _in_mode(human, _asks("q_outer"))}).compile(saver)


def in_graph(human, saver):
    def parks(state):
        return {"log": [_got("q_parked", human_interrupt("q_parked", schema=str).value)]}

    def waits(state):
        return {"log": [_got(IN_PLACE, ask_human(human, IN_PLACE, schema=str).value)]}

    async def awaits(state):
        return {"log": [_got(IN_PLACE, (await aask_human(human, IN_PLACE, schema=str)).value)]}

    last = awaits if isinstance(human, AsyncSayso) else waits
    return builder({"parks": _in_mode(human, parks)}, {"waits": last}).compile(saver)


class _Model(BaseChatModel):
    """Makes one round of calls after another."""

    @property
    def _llm_type(self):
        return "rounds"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        payees = [*_ROUNDS, []][sum(one.type == "ai" for one in messages)]
        calls = [
            {"id": payee, "name": "pay", "args": {"to": payee, "memo": answers.draft(payee)}}
            for payee in payees
        ]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def middleware(human, saver):
    def pay(to: str, memo: str) -> str:
        """Pay someone."""
        return _got(to, memo)[1]

    review = HumanInTheLoopMiddleware({"pay": {"allowed_decisions": ["approve", "edit", "reject"]}})
    return create_agent(_Model(), [pay], middleware=[review], checkpointer=saver)


def gated(human, saver):
    @gated_tool(human, editable=["memo"])
    def pay(to: str, memo: str) -> str:
        """Pay someone."""
        return _programs.pay(to, memo)

    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [_Model().invoke(state["messages"])]})
    # The harder setting: an error that a fault raises in the tool would pass for its result.
    graph.add_node("tools", ToolNode([pay], handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile(saver)


SHAPES = {
    "sequential": Shape(sequential, ("q_1", "q_2", "q_3"), {"log": []}),
    "parallel": Shape(parallel, ("q_left1", "q_left2", "q_right"), {"log": []}),
    "looping": Shape(looping, ("q_1", "q_2", "q_3"), {"log": []}),
    "subgraph": Shape(subgraph, ("q_inner1", "q_inner2", "q_outer"), {"log": []}),
    "in_graph": Shape(in_graph, ("q_parked", IN_PLACE), {"log": []}),
    "middleware": Shape(middleware, _CALLS, _CHAT),
    "gated_tool": Shape(gated, _CALLS, _CHAT, is_gated=True),
}
