"""How a command ends when it does not succeed."""

import logging
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso._cli import output
from sayso._domain.errors import SaysoError

ERROR = 2


class UsageError(SaysoError):
    """The arguments make no sense as typed."""

    code = "USAGE_ERROR"


class _PlainLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        output.tell(record.getMessage() + (f" {_describe(error)}" if error else ""))


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Python would exit with 1 on a crash, and to a script, 1 means that a person said no."""
    log, handler = logging.getLogger("sayso"), _PlainLog(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    except Exception as error:
        output.tell(f"Error: {_describe(error)}")
        raise SystemExit(ERROR) from None
    finally:
        log.removeHandler(handler)


def _describe(error: BaseException) -> str:
    if isinstance(error, SaysoError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if sys.flags.dev_mode:
        return "".join(traceback.format_exception(error))
    # The text of an error that nobody foresaw could hold a password.
    frames = traceback.extract_tb(error.__traceback__)
    where = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return f"Unexpected {type(error).__name__}{where}. Set PYTHONDEVMODE=1 to see more."


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """A CI job or a service is stopped with SIGTERM, and must tidy up as after Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
