"""An agent that people chat with. It hands refunds to the agent in billing_desk.py.

    sayso serve --graph front-desk=examples/front_desk.py:graph

The rules in `decide` stand where a model with `bind_tools([send])` would.
"""

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from sayso import Sayso
from sayso.langgraph import send_tool

send = send_tool(Sayso(name="front-desk"), to="billing")


def decide(state: MessagesState):
    last = state["messages"][-1]
    if last.type == "tool":
        return {"messages": AIMessage(f"I have asked billing. ({last.text})")}
    if last.text.startswith("Reply from the agent billing"):
        return {"messages": AIMessage(f"Billing says: **{last.text.splitlines()[-1]}**")}
    call = {"name": send.name, "args": {"to": "billing", "body": last.text}, "id": last.id}
    return {"messages": AIMessage("", tool_calls=[call])}


graph = StateGraph(MessagesState).add_node(decide).add_node("tools", ToolNode([send]))
graph.add_edge(START, "decide").add_conditional_edges("decide", tools_condition)
graph.add_edge("tools", "decide")
