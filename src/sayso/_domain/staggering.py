"""Keeps waits that began together, as after a restart, from reaching the database together."""

import random


def staggered(seconds: float) -> float:
    """From half of `seconds` to all of them."""
    return seconds * random.uniform(0.5, 1)
