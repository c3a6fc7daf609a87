"""The ways to reach people. Pass them as `Sayso(channels=[...])`."""

from sayso.channels._terminal import Terminal
from sayso.channels.email import Email
from sayso.channels.slack import Slack
from sayso.channels.telegram import Telegram
from sayso.channels.webpush import WebPush

__all__ = ["Email", "Slack", "Telegram", "Terminal", "WebPush"]
