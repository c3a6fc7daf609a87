"""The Slack channel."""

from sayso.channels.slack._channel import Slack

__all__ = ["Slack"]
