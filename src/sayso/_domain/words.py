"""Reading one of a fixed set of words, as someone typed it."""

from typing import Any, get_args

from sayso._domain.errors import ConfigurationError
from sayso._domain.text import fold, listed


def read_word(typed: str, words: Any, what: str) -> str:
    """`words` is a `Literal`."""
    if (word := fold(typed)) not in get_args(words):
        raise ConfigurationError(f"{what} must be {listed(list(get_args(words)), 'or')}.")
    return word
