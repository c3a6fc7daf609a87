"""Many parked threads, answered all at once while `runner.serve()` resumes them.

The Runner serves in a process of its own, so that its memory and CPU time are measured alone. Each
thread gets an answer that no other has, and is checked for it at the end.
"""

import logging
import multiprocessing
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.report import Row
from benchmarks.runner_overhead import chain, pay, price, review
from benchmarks.servers import cpu_share
from sayso import Sayso
from sayso.langgraph import Runner

_PEOPLE = 16
_SAMPLE_SECONDS = 0.1
_GIVE_UP_SECONDS = 120  # with no thread finished in that time
_FLAT = 1.1


@dataclass(frozen=True)
class Burst:
    threads: int
    right: int
    seconds: float
    peak_megabytes: float
    idle_cpu: float  # as a share of one core


def run(scratch: Path, quick: bool) -> list[Row]:
    sizes, idle_seconds = ((10, 40), 0.5) if quick else ((1_000, 10_000), 20)
    few, many = [_burst(scratch / str(size), size, idle_seconds) for size in sizes]
    growth = many.peak_megabytes / few.peak_megabytes
    return [
        Row(
            f"{many.threads:,} parked threads answered in a burst",
            f"{many.right:,} finished with their own answer, "
            f"{many.right / many.seconds:.0f} a second",
            target="all finish",
            met=all(burst.right == burst.threads for burst in (few, many)),
        ),
        Row(
            f"Peak memory of the serving Runner, against {few.threads:,} threads",
            f"{many.peak_megabytes:.0f} MB against {few.peak_megabytes:.0f} MB: {growth:.2f} times",
            target=f"flat: at most {_FLAT} times",
            met=growth <= _FLAT,
        ),
        Row(
            f"Idle CPU of the serving Runner, with {many.threads:,} threads parked",
            f"{many.idle_cpu:.2%} of a core",
        ),
    ]


def _burst(folder: Path, threads: int, idle_seconds: float) -> Burst:
    folder.mkdir()
    with _opened(folder) as (human, runner):

        def park(order: int) -> str:
            config = {"configurable": {"thread_id": str(order)}}
            return runner.start({"order": order}, config).requests[0].id

        def answer(order: int) -> None:
            human.decide(requests[order], "respond", by="operator", value=f"Yes to {order}")

        def is_right(order: int) -> bool:
            output = runner.get(str(order)).output or {}
            return (output.get("approved"), output.get("paid")) == (f"Yes to {order}", order + 1)

        requests = [park(order) for order in range(threads + 1)]
        with _serving(folder) as (worker, finished), ThreadPoolExecutor(_PEOPLE) as people:
            answer(threads)  # one extra thread, whose end shows that the Runner has started
            _peak_megabytes_until(worker, finished, 1)
            idle_cpu = cpu_share(worker, idle_seconds)
            began = time.perf_counter()
            answering = people.map(answer, range(threads))
            peak = _peak_megabytes_until(worker, finished, threads + 1)
            seconds = time.perf_counter() - began
            list(answering)
        return Burst(threads, sum(map(is_right, range(threads))), seconds, peak, idle_cpu)


@contextmanager
def _opened(folder: Path, **options: Any) -> Iterator[tuple[Sayso, Runner]]:
    logging.getLogger("sayso").setLevel(logging.ERROR)  # each request warns that it has no channel
    with (
        closing(sqlite3.connect(folder / "graph.db", check_same_thread=False)) as connection,
        Sayso(database_url=f"sqlite:///{folder}/sayso.db", channels=[]) as human,
    ):
        graph = chain([price, review, pay], SqliteSaver(connection))
        yield human, Runner(graph, human, name="refunds", plain="text", **options)


@contextmanager
def _serving(folder: Path) -> Iterator[tuple[psutil.Process, Callable[[], int]]]:
    """Yields the process, and a count of the threads that it has run to their last node."""
    spawning = multiprocessing.get_context("spawn")
    count = spawning.Value("i", 0)
    process = spawning.Process(target=_serve, args=(folder, count))
    process.start()
    try:
        yield psutil.Process(process.pid), lambda: count.value
    finally:
        process.terminate()  # `serve` returns once the threads in hand have ended their step
        process.join(_GIVE_UP_SECONDS)
        process.kill()


def _serve(folder: Path, count: Any) -> None:
    def on_update(chunk: dict[str, Any]) -> None:
        with count.get_lock():
            count.value += pay.__name__ in chunk

    with _opened(folder, on_update=on_update) as (_, runner):
        runner.serve()


def _peak_megabytes_until(process: psutil.Process, count: Callable[[], int], wanted: int) -> float:
    peak, seen, deadline = process.memory_info().rss, 0, time.monotonic() + _GIVE_UP_SECONDS
    while seen < wanted and time.monotonic() < deadline:
        time.sleep(_SAMPLE_SECONDS)
        peak = max(peak, process.memory_info().rss)
        if count() > seen:
            seen, deadline = count(), time.monotonic() + _GIVE_UP_SECONDS
    return peak / 1e6
