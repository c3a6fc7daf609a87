"""Resuming a runner's threads as their answers arrive, side by side."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from sayso._client.modes import Mode, finish
from sayso._client.waiting import Waiter, stopping_on_signals
from sayso._domain import topics
from sayso._domain.errors import ConfigurationError, StorageError
from sayso.langgraph._drive import Setup
from sayso.langgraph._graph import Graph
from sayso.langgraph._position import config_of

log = logging.getLogger("sayso.langgraph")

# Nothing announces that a dead process's lease has run out.
_POLL_SECONDS = 2.0
_REST_AFTER_ERROR_SECONDS = 5.0


class Stopper:
    def __init__(self) -> None:
        self.is_set = False
        self.listeners: list[Callable[[], None]] = []

    def set(self) -> None:
        self.is_set = True
        for listener in list(self.listeners):
            listener()


async def serve(
    setup: Setup, mode: Mode, work: Callable[[str], Awaitable[None]], limit: int, stopper: Stopper
) -> None:
    if type(limit) is not int or limit < 1:
        raise ConfigurationError("concurrency must be a whole number, 1 or more.")
    await Graph(setup.graph, mode).state(config_of("sayso"))  # a misfit checkpointer fails here
    engine = await mode.call(setup.core.ready_engine)
    waiter = Waiter(engine, mode, None, "")
    workers: dict[str, Any] = {}
    resting: dict[str, float] = {}

    async def attend(thread_id: str) -> None:
        try:
            await work(thread_id)
        except Exception as error:
            resting[thread_id] = time.monotonic() + _REST_AFTER_ERROR_SECONDS
            if not engine.closing.is_set():
                log.warning("Thread %r will be tried again. %r", thread_id, error)
        finally:
            del workers[thread_id]
            bell.ring()

    def start(thread_id: str) -> None:
        if mode.is_async:
            workers[thread_id] = asyncio.create_task(attend(thread_id))
        else:
            workers[thread_id] = worker = threading.Thread(
                target=finish, args=[attend(thread_id)], name="sayso-graph", daemon=True
            )
            worker.start()

    with ExitStack() as stack:
        bell = stack.enter_context(engine.subscribe(topics.runner(engine.agent, setup.name)))
        stack.enter_context(engine.offering(None))
        stopper.listeners.append(bell.ring)
        stack.callback(stopper.listeners.remove, bell.ring)
        if not mode.is_async:
            stack.enter_context(stopping_on_signals(stopper.set))
        try:
            while not stopper.is_set:
                for thread_id, until in list(resting.items()):
                    if until < time.monotonic():
                        del resting[thread_id]
                due = partial(engine.due_threads, setup.name, limit + len(resting))
                for thread_id in await waiter.read(bell, due) if len(workers) < limit else ():
                    if len(workers) < limit and thread_id not in (*workers, *resting):
                        start(thread_id)
                await waiter.pause(bell, _POLL_SECONDS)
            while workers:
                await waiter.pause(bell, _POLL_SECONDS)
        except StorageError:
            if not engine.closing.is_set():
                raise
        finally:
            if mode.is_async:
                for task in (tasks := list(workers.values())):
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
