"""Slack on loopback: its Web API, its Socket Mode, and people who press buttons."""

from tests.support.slack.fake import FakeSlack

__all__ = ["FakeSlack"]
