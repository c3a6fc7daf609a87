"""The log of a process that stays up: one line a record, on standard error."""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sayso._domain.errors import SaysoError
from sayso._domain.text import one_line


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = record.getMessage().strip()
        error = record.exc_info[1] if record.exc_info else None
        crash = {"error": _describe(error)} if error else {}
        if not self._as_json:
            return one_line(" ".join([time, record.levelname, message, *crash.values()]))
        line: dict[str, Any] = {"time": time, "level": record.levelname.lower()}
        line |= {"logger": record.name, "message": message}
        return json.dumps(line | getattr(record, "facts", {}) | crash)


def _describe(error: BaseException) -> str:
    """Only where it happened: the text of an error that nobody foresaw could hold a secret."""
    if isinstance(error, SaysoError):
        return str(error)
    if sys.flags.dev_mode:
        return "".join(traceback.format_exception(error))
    frames = traceback.extract_tb(error.__traceback__)[:-9:-1]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"


@contextmanager
def service_log(*, as_json: bool, verbose: bool) -> Iterator[None]:
    """Takes the place of the short form that other commands log in. Libraries only warn."""
    handler, own, root = logging.StreamHandler(), logging.getLogger("sayso"), logging.getLogger()
    handler.setFormatter(_Formatter(as_json))
    short_form, level = own.handlers, own.level
    own.handlers = []
    own.setLevel(logging.DEBUG if verbose else logging.INFO)
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)
        own.handlers = short_form
        own.setLevel(level)
