"""Locks that belong to a module, and so outlive a fork."""

import os
import threading


def module_lock() -> threading.Lock:
    """It is free in a forked child, which lacks the thread that may have held it."""
    lock = threading.Lock()

    def free() -> None:
        if lock.locked():
            lock.release()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=free)
    return lock
