"""Flood control for sends and edits."""

import math
from collections import defaultdict, deque

from .errors import too_many_requests
from .timing import Clock

CHAT_BURST = 20
CHAT_PER_SECOND = 1
GROUP_PER_MINUTE = 20
OVERALL_PER_SECOND = 30


class _Bucket:
    """A token bucket, kept as the moment at which it will be full again."""

    def __init__(self, capacity: int, per_second: float) -> None:
        self._interval = 1 / per_second
        self._slack = (capacity - 1) * self._interval
        self._full_at = 0.0

    def delay(self, now: float) -> float:
        return self._full_at - self._slack - now

    def spend(self, now: float) -> None:
        self._full_at = max(self._full_at, now) + self._interval


class _Window:
    """At most ``count`` events in any stretch of ``seconds``."""

    def __init__(self, count: int, seconds: float) -> None:
        self._seconds = seconds
        self._latest = deque([-math.inf] * count, maxlen=count)

    def delay(self, now: float) -> float:
        return self._latest[0] + self._seconds - now

    def spend(self, now: float) -> None:
        self._latest.append(now)


class RateLimits:
    def __init__(self, clock: Clock, *, enabled: bool) -> None:
        self._clock = clock
        self._enabled = enabled
        self._overall = _Window(OVERALL_PER_SECOND, 1)
        self._chats: dict[int, _Bucket] = defaultdict(lambda: _Bucket(CHAT_BURST, CHAT_PER_SECOND))
        self._groups: dict[int, _Window] = defaultdict(lambda: _Window(GROUP_PER_MINUTE, 60))

    def spend(self, chat_id: int, *, is_group: bool) -> None:
        """Count one message, or raise 429 and count nothing."""
        if not self._enabled:
            return
        now = self._clock.now()
        limits: list[_Bucket | _Window] = [self._overall, self._chats[chat_id]]
        if is_group:
            limits.append(self._groups[chat_id])
        delay = max(limit.delay(now) for limit in limits)
        if delay > 0:
            raise too_many_requests(math.ceil(delay))
        for limit in limits:
            limit.spend(now)
