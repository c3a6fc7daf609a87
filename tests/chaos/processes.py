"""Forking. Importing LangGraph takes far longer than a case, so no process starts from nothing."""

import os
import signal
import threading
import traceback


def fork(function, *args, on_error=print):
    """Returns the id of a process that runs `function`, and ends without any clean-up."""
    if threading.active_count() > 1:
        raise RuntimeError("A process with threads cannot be forked safely.")
    if pid := os.fork():
        return pid
    status = 1
    try:
        function(*args)
        status = 0
    except (KeyboardInterrupt, SystemExit):
        pass
    except BaseException:
        on_error(traceback.format_exc())
    finally:
        os._exit(status)


def run(function, *args):
    """Keeps whatever threads `function` starts out of this process."""
    if os.waitpid(fork(function, *args), 0)[1]:
        raise RuntimeError(f"{function.__name__} failed.")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def freeze():
    # Sent to the process, the signal could let this thread run on for a moment.
    signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def pauses():
    """For polling: quick at first, and cheap during a long wait."""
    seconds = 0.03
    while True:
        yield seconds
        seconds = min(seconds * 1.15, 0.5)
