"""Test an agent with no network: a scripted person, a movable clock and a fake Telegram."""

from sayso.testing._clock import Clock
from sayso.testing._sandbox import sandbox
from sayso.testing._scripted import ScriptedPerson
from sayso.testing._telegram import FakeChat, FakeMessage, FakeTap, FakeTelegram, FakeUser

__all__ = [
    "Clock",
    "FakeChat",
    "FakeMessage",
    "FakeTap",
    "FakeTelegram",
    "FakeUser",
    "ScriptedPerson",
    "sandbox",
]
