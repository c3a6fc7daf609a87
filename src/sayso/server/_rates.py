"""How many calls a key may make. Each server process counts by itself."""

import threading
import time

from sayso._domain.errors import RateLimited


class RateLimit:
    """A token bucket for each key, which holds one second's calls."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._burst = max(per_second, 1)
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def spend(self, key_id: str) -> None:
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.get(key_id, (self._burst, now))
            left = min(left + (now - then) * self._rate, self._burst)
            if left < 1:
                raise RateLimited(
                    f"This key may make {self._rate:g} calls a second. Slow down, or raise "
                    "SAYSO_RATE_LIMIT on the server.",
                    (1 - left) / self._rate,
                )
            self._buckets[key_id] = (left - 1, now)
