"""Answering at the terminal that the agent runs in."""

import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sayso._domain import display
from sayso._domain.answers import Answer
from sayso._domain.errors import AlreadyDecided, InvalidAnswer, StaleRequest
from sayso.channels._interview import Interview
from sayso.channels._protocol import Channel, View

_GLANCE_SECONDS = 0.1
_STRAY_KEYS_SECONDS = 1.5


class Prompt(Protocol):
    """One request, offered by the service."""

    def begin(self) -> View: ...

    def is_wanted(self) -> bool: ...

    def look(self, view: View) -> View: ...

    def decide(self, answer: Answer) -> None: ...


class _Abandoned(Exception):
    pass


class Terminal(Channel):
    """Prompts for the default approvers' requests while the program waits for one.

    It answers as `operator`, and does nothing unless the program runs on a POSIX terminal.
    """

    _name = "terminal"

    def _is_available(self) -> bool:
        streams = (sys.stdin, sys.stderr)
        return os.name == "posix" and all(s and not s.closed and s.isatty() for s in streams)

    def _attend(self, prompt: Prompt) -> None:
        """Raises `EOFError` when the terminal has gone."""
        try:
            with _turn(prompt) as descriptor:
                self._converse(prompt, descriptor)
        except _Abandoned:
            pass
        except OSError as error:
            raise EOFError from error

    def _converse(self, prompt: Prompt, descriptor: int) -> None:
        import termios

        view = prompt.begin()
        if not view.open:
            return None
        request_id = view.request.id

        def ask(text: str) -> str:
            _say(text, end="")
            while not select.select([descriptor], [], [], _GLANCE_SECONDS)[0]:
                if not prompt.is_wanted() or not prompt.look(view).open:
                    raise _Abandoned
            if not (line := os.read(descriptor, 65536)):
                _say(f"\nNo more input here. The request stays open: `sayso show {request_id}`.")
                raise EOFError
            return line.decode(errors="replace")

        # What was typed before the question appeared cannot be an answer to it.
        termios.tcflush(descriptor, termios.TCIFLUSH)
        _say(f"\n{heading(view)}\n")
        try:
            while True:
                try:
                    return prompt.decide(Interview(view.request, ask, _say).run())
                except InvalidAnswer as error:
                    _say(str(error))
        except (_Abandoned, AlreadyDecided, StaleRequest):
            latest = prompt.look(view)
            _say(f"\n{display.outcome(latest.request, latest.names) or 'No longer asked here.'}")
            time.sleep(_STRAY_KEYS_SECONDS)  # keys meant for this question must miss the next


def heading(view: View) -> str:
    request = view.request
    return (
        f"── {request.id} ──\n{display.plain_text(request)}\n\n{display.origin(request, view.now)}"
    )


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


@contextmanager
def _turn(prompt: Prompt) -> Iterator[int]:
    """The terminal for this prompt alone, among all the processes that share it."""
    import fcntl

    descriptor = os.open(os.ttyname(sys.stdin.fileno()), os.O_RDONLY | os.O_NOCTTY)
    try:
        while True:
            if not prompt.is_wanted():
                raise _Abandoned
            try:
                if _in_foreground(descriptor):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
            except BlockingIOError:
                pass
            time.sleep(_GLANCE_SECONDS)
        yield descriptor
    finally:
        os.close(descriptor)


def _in_foreground(descriptor: int) -> bool:
    """A background job that touches its terminal is stopped by the system."""
    try:
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    except OSError:  # not the controlling terminal, so there is no job control
        return True
