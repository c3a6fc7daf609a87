"""The lock that processes take to write to one SQLite file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import lock_descriptor, unlock_descriptor

_POLL_SECONDS = 0.002


@contextmanager
def locked(path: str, patience: float) -> Iterator[None]:
    """Not a `FileLock`, whose bookkeeping costs more than a commit."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        deadline = time.monotonic() + patience
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() > deadline:
                raise TimeoutError(f"another process has held {path} for {patience:g} seconds")
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
