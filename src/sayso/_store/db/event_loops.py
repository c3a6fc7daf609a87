"""Running plain functions on an event loop, in greenlets that are suspended while they wait.

SQLAlchemy does the same for async drivers. The remote client and PostgreSQL both use this.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

T = TypeVar("T")

# The loops that run nothing but Sayso's server. Only these may work inside a write transaction: an
# application's own code could block its loop, and so keep that transaction's locks from everyone.
own_loops: set[asyncio.AbstractEventLoop] = set()


class _Suspendable(greenlet):  # type: ignore[misc]
    """A greenlet that `in_greenlet` runs, and in which `suspend` therefore works."""


async def in_greenlet(work: Callable[[], T], context: contextvars.Context) -> T:
    """Run `work` on this event loop, and await whatever it passes to `suspend`."""
    child = _Suspendable(work)
    child.gr_context = context
    step = child.switch()
    while not child.dead:
        try:
            result = await step
        except BaseException as error:
            step = child.throw(type(error), error, error.__traceback__)
        else:
            step = child.switch(result)
    return cast(T, step)


def can_suspend() -> bool:
    return isinstance(getcurrent(), _Suspendable)


def suspend(awaitable: Awaitable[T]) -> T:
    """`await`, for a plain function that `in_greenlet` runs."""
    return cast(T, getcurrent().parent.switch(awaitable))


def off_loop(work: Callable[[], T]) -> T:
    """Do work that may block or keep the processor busy, without holding up an event loop."""
    return suspend(asyncio.to_thread(work)) if can_suspend() else work()
