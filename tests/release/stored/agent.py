"""The user's program, which stays as it is while Sayso is upgraded under it.

Stored threads and calls know these graphs and functions by name, so only add to this file.
"""

from contextlib import contextmanager
from typing import Annotated, TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt
from pydantic import BaseModel, Field

from sayso.langgraph import Runner, gated_tool, human_interrupt

NAME = "shop"
FOREVER = {"to": "ana", "expires_in": None}
SINCE_0_2 = {"plain": "confirm"}  # an upgrade step, which a thread parked by 0.1.0 does not need


class State(TypedDict, total=False):
    version: str
    tested: bool
    deployed: bool
    refund: dict
    by: list[str]


class Refund(BaseModel):
    order: str
    amount: Annotated[int, Field(gt=0, le=120)]


def deploy(state):
    tested = interrupt(f"Is {state['version']} tested?")
    return {"tested": tested, "deployed": interrupt(f"Deploy {state['version']}?")}


def refund(state):
    proposed = Refund(order="A-17", amount=120)
    decision = human_interrupt("Refund Zoë?", action="refund", args=proposed, editable=["amount"])
    return {"refund": decision.args, "by": list(decision.by)}


class Agent:
    """`effects` has what its functions have done in this process. `options` are its Runners'."""

    def __init__(self, human, checkpointer, **options):
        self.human, self.effects = human, []

        @gated_tool(human, editable=["amount"], **FOREVER)
        def pay(payee: str, amount: int) -> str:
            """Pay someone."""
            self.effects.append(("pay", payee, amount))
            return f"Paid {amount} to {payee}"

        @human.needs_approval(defer=True, editable=["days"], **FOREVER)
        def archive(project: str, days: int) -> str:
            self.effects.append(("archive", project, days))
            return f"Archived {project} for {days} days"

        @human.needs_approval(auto_approve=True, key=lambda args: f"ship-{args['order']}")
        def ship(order: str) -> dict:
            self.effects.append(("ship", order))
            return {"parcel": f"P-{order}"}

        def runner(name, state, node):
            graph = StateGraph(state).add_node(name, node).add_edge(START, name)
            return Runner(graph.compile(checkpointer), human, name=name, **FOREVER, **options)

        self.archive, self.ship = archive, ship
        self.deploys = runner("deploys", State, deploy)
        self.refunds = runner("refunds", State, refund)
        self.payments = runner("payments", MessagesState, ToolNode([pay]))


@contextmanager
def checkpointer_at(url):
    if url.startswith("sqlite"):
        opening = SqliteSaver.from_conn_string(url.removeprefix("sqlite:///"))
    else:
        opening = PostgresSaver.from_conn_string(url)
    with opening as checkpointer:
        checkpointer.setup()
        yield checkpointer


def thread(thread_id):
    return {"configurable": {"thread_id": thread_id}}
