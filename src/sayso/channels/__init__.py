"""The ways to reach people. Pass them as `Sayso(channels=[...])`."""

from sayso.channels._terminal import Terminal
from sayso.channels.email import Email
from sayso.channels.telegram import Telegram

__all__ = ["Email", "Telegram", "Terminal"]
