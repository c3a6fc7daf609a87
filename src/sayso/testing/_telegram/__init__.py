"""A fake Telegram Bot API server, and the people on the other side of it."""

from .chats import FakeChat, FakeMessage
from .fake import FakeTelegram
from .people import FakeTap, FakeUser

__all__ = ["FakeChat", "FakeMessage", "FakeTap", "FakeTelegram", "FakeUser"]
