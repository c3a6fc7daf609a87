"""Two ways for the kernel to refuse writes: a limit on file size, and a full file system."""

import ctypes
import errno
import os
import resource
import sys
import threading
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from tests.chaos import journal, processes

_CLONE_NEWNS, _MS_REC, _MS_PRIVATE, _MNT_DETACH = 0x20000, 0x4000, 0x40000, 2
_LONGEST_SECONDS = 5


def limit_file_size(seconds):
    """Needs no privileges, and hits this process alone."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    _after_a_failure(seconds, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, before))


def fill(folder, seconds):
    """Hits every process. `folder` is on a `small_disk`."""
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 18))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
    _after_a_failure(seconds, ballast.unlink)


def _after_a_failure(seconds, make_room):
    def wait():
        journal.is_out_of_room.wait(_LONGEST_SECONDS)
        time.sleep(seconds)
        make_room()

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def small_disk(folder):
    """A tmpfs that only this process and its children see, so that none is left behind."""
    libc = ctypes.CDLL(None, use_errno=True)
    if (
        libc.unshare(_CLONE_NEWNS)
        or libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None)
        or libc.mount(b"tmpfs", os.fsencode(folder), b"tmpfs", 0, b"size=16m")
    ):
        raise OSError(ctypes.get_errno(), "Could not mount a tmpfs")
    try:
        yield
    finally:
        libc.umount2(os.fsencode(folder), _MNT_DETACH)


def can_mount():
    def attempt(folder):
        with small_disk(folder):
            pass

    if sys.platform != "linux":
        return False
    with TemporaryDirectory() as folder:
        return not os.waitpid(processes.fork(attempt, folder, on_error=str), 0)[1]
