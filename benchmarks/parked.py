"""A server with 100,000 open requests for one person, against one with 1,000."""

import asyncio
import random
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks.api import SaysoApi, WrongReply
from benchmarks.load import Load
from benchmarks.report import Row
from benchmarks.servers import cpu_share, sayso_server

_MOST_IDLE_CPU = 0.01
_MOST_MEMORY = 1.1
_MOST_TIME = 1.5


@dataclass
class _Side:
    api: SaysoApi
    size: int
    parked: list[str] = field(default_factory=list)
    pages: list[float] = field(default_factory=list)
    decisions: list[float] = field(default_factory=list)

    async def park(self) -> None:
        self.parked.append(await self.api.create())

    async def open_inbox(self) -> None:
        cookie = {"cookie": self.api.server.cookie}
        async with self.api.session.get("/inbox/", headers=cookie) as reply:
            if "Refund" not in await reply.text():
                raise WrongReply(f"The inbox gave {reply.status}, with no request on it")

    async def turn(self, chance: random.Random) -> None:
        self.pages.append(await _milliseconds(self.open_inbox()))
        chosen = self.parked.pop(chance.randrange(len(self.parked)))
        self.decisions.append(await _milliseconds(self.api.approve(chosen)))
        await self.park()


def run(scratch: Path, quick: bool) -> list[Row]:
    sizes, turns, idle_seconds = ((30, 100), 5, 0.5) if quick else ((1_000, 100_000), 300, 60)
    with sayso_server(scratch / "few") as small, sayso_server(scratch / "many") as large:
        few, many = _Side(SaysoApi(small), sizes[0]), _Side(SaysoApi(large), sizes[1])
        asyncio.run(_take_turns(few, many, turns))
        idle = cpu_share(large.process, idle_seconds)
        memory = large.megabytes(), small.megabytes()
    parked = f"{many.size:,} parked requests"

    def against(what: str, unit: str, most: float, large: float, small: float) -> Row:
        return Row(
            f"{what}, {parked} against {few.size:,}",
            f"{large:.1f} {unit} against {small:.1f} {unit}: {large / small:.2f} times",
            target=f"at most {most} times",
            met=large <= most * small,
        )

    return [
        Row(
            f"Idle CPU, {parked}",
            f"{idle:.2%} of a core",
            target=f"under {_MOST_IDLE_CPU:.0%}",
            met=idle < _MOST_IDLE_CPU,
        ),
        against("Memory", "MB", _MOST_MEMORY, *memory),
        against("Inbox page", "ms", _MOST_TIME, median(many.pages), median(few.pages)),
        against("Decide", "ms", _MOST_TIME, median(many.decisions), median(few.decisions)),
    ]


async def _take_turns(few: _Side, many: _Side, turns: int) -> None:
    chance, load = random.Random(0), Load()
    async with few.api, many.api:
        for side in (many, few):
            await load.rate(side.size, side.park)
        if load.errors:
            raise WrongReply(f"{load.errors} requests could not be parked")
        for _ in range(turns):
            for side in (few, many):
                await side.turn(chance)


async def _milliseconds(work: Awaitable[None]) -> float:
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000
