import threading
import time
from concurrent.futures import Future


def eventually(check, timeout=20):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def in_background(function, *args, **kwargs):
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def pending(human, count=1):
    """The open requests, once there are exactly `count`."""
    return eventually(lambda: len(found := human.list("pending")) == count and found)
