"""A blocking checkpointer, as `sayso serve` makes it fit for async calls."""

import asyncio
import operator
from functools import reduce
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from sayso.langgraph._checkpointers import with_async_calls
from tests.langgraph.graphs import THREAD


def test_parallel_writes_are_read_back_in_the_order_that_the_graph_saw():
    class State(TypedDict):
        log: Annotated[list, DeltaChannel(lambda log, writes: reduce(operator.add, writes, log))]

    builder, names = StateGraph(State), list("abcdefgh")
    for name in names:
        builder.add_node(name, lambda state, name=name: {"log": [name]}).add_edge(START, name)
    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph = builder.compile(with_async_calls(saver))
        output = asyncio.run(graph.ainvoke({"log": []}, THREAD))
        assert output == graph.get_state(THREAD).values == {"log": names}
