"""Putting load on a server, and counting what fails."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from benchmarks.api import FAILURES, Api

CLIENTS = 16


class Load:
    def __init__(self) -> None:
        self.errors = 0

    async def rate(self, count: int, *operations: Callable[[], Awaitable[object]]) -> float:
        """Successes a second. The clients share `count` turns, and split the operations."""
        turns, errors_before = iter(range(count)), self.errors

        async def client(operation: Callable[[], Awaitable[object]]) -> None:
            for _ in turns:
                try:
                    await operation()
                except FAILURES:
                    self.errors += 1

        started = time.perf_counter()
        await asyncio.gather(*(client(operations[n % len(operations)]) for n in range(CLIENTS)))
        return (count - (self.errors - errors_before)) / (time.perf_counter() - started)

    async def wake_times(self, count: int, agent: Api, person: Api) -> list[float]:
        """Milliseconds from sending a decision until the waiting agent has it."""
        times: list[float] = []
        chance = random.Random(0)

        async def answer(request_id: str) -> float:
            await asyncio.sleep(chance.uniform(0.2, 1.2))
            sent = time.perf_counter()
            await person.approve(request_id)
            return sent

        async def ask() -> None:
            request_id = await agent.create()
            waiting = asyncio.create_task(_finish_time(agent.await_approval(request_id)))
            try:
                sent = await answer(request_id)
                times.append((await waiting - sent) * 1000)
            finally:
                waiting.cancel()

        await self.rate(count, ask)
        return times


async def _finish_time(work: Awaitable[None]) -> float:
    await work
    return time.perf_counter()
