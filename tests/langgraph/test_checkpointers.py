"""A blocking checkpointer, as `sayso serve` makes it fit for async calls."""

import asyncio

from langgraph.checkpoint.sqlite import SqliteSaver

from sayso.langgraph._checkpointers import with_async_calls
from tests.langgraph.graphs import THREAD, graph_of, logs


def test_it_gets_each_tasks_path_by_which_parallel_writes_are_ordered():
    class Noting(SqliteSaver):
        def put_writes(self, config, writes, task_id, task_path=""):
            paths.add(task_path)
            super().put_writes(config, writes, task_id, task_path)

    paths = set()
    with Noting.from_conn_string(":memory:") as saver:
        graph = graph_of({"a": logs(1), "b": logs(2)}, checkpointer=with_async_calls(saver))
        assert asyncio.run(graph.ainvoke({}, THREAD)) == {"log": [1, 2]}
    assert {path.rpartition(" ")[2] for path in paths} >= {"a", "b"}
