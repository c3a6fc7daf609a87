"""Accounts, chats, messages and taps, and how each looks in the Bot API."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from .keyboards import ReplyMarkup
from .params import Upload
from .text import Text

Json = dict[str, Any]
ChatType = Literal["private", "group", "supergroup"]


def _present(fields: Json) -> Json:
    """Telegram leaves out optional fields instead of sending them empty."""
    return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    username: str | None = None
    is_bot: bool = False

    def to_json(self) -> Json:
        required = {"id": self.id, "is_bot": self.is_bot, "first_name": self.name}
        return required | _present({"username": self.username})


BOT = Account(123456, "Sayso Test", "sayso_test_bot", is_bot=True)
ANONYMOUS_ADMIN = Account(1087968824, "Group", "GroupAnonymousBot", is_bot=True)


@dataclass(eq=False)
class Chat:
    id: int
    type: ChatType
    title: str
    username: str | None = None
    is_forum: bool = False
    # Membership by account id, the bot's included. "kicked" in a private chat means blocked.
    statuses: dict[int, str] = field(default_factory=dict)
    # Nothing is ever removed, so a message's id is its position plus one.
    history: list[Message] = field(default_factory=list)
    topics: dict[int, Message] = field(default_factory=dict)
    migrated_to: int | None = None
    is_deleted: bool = False

    @property
    def is_group(self) -> bool:
        return self.type != "private"

    def status_of(self, account: Account) -> str:
        return self.statuses.get(account.id, "left")

    def includes(self, account: Account) -> bool:
        return self.status_of(account) not in ("left", "kicked")

    def find(self, message_id: int) -> Message | None:
        if not 0 < message_id <= len(self.history):
            return None
        message = self.history[message_id - 1]
        return None if message.is_deleted else message

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "type": self.type,
            "title" if self.is_group else "first_name": self.title,
            **_present({"username": self.username, "is_forum": self.is_forum}),
        }

    def transcript(self) -> str:
        lines = [f"  {message.summary()}" for message in self.history] or ["  (no messages)"]
        return "\n".join([f"Chat {self.title!r} ({self.id}):", *lines])


@dataclass(frozen=True)
class Content:
    """Everything an edit can change, replaced as one so that readers never see half of it."""

    text: Text = field(default_factory=Text)
    markup: ReplyMarkup = field(default_factory=ReplyMarkup)
    preview_url: str | None = None


@dataclass(eq=False)
class Message:
    id: int
    serial: int  # orders messages across chats
    chat: Chat
    sender: Account
    date: int
    content: Content
    reply_to: Message | None
    topic_id: int | None
    document: Upload | None
    extra: Json  # a photo, or the fields of a service message
    edit_date: int | None = None
    is_deleted: bool = False

    def to_json(self, *, with_reply: bool = True) -> Json:
        text, rows = self.content.text, self.content.markup.rows
        # Inside a topic, a message that answers nothing answers the topic's first message.
        parent = self.reply_to or self.chat.topics.get(self.topic_id or 0)
        if not with_reply or parent is self or (parent and parent.is_deleted):
            parent = None
        optional = {
            "sender_chat": self.sender == ANONYMOUS_ADMIN and self.chat.to_json(),
            "edit_date": self.edit_date,
            "message_thread_id": self._thread_id(),
            "is_topic_message": self.topic_id is not None,
            "reply_to_message": parent and parent.to_json(with_reply=False),
            "document": self._document_json(),
            "caption" if self.document else "text": text.plain,
            "caption_entities" if self.document else "entities": list(text.entities),
            "reply_markup": rows and {"inline_keyboard": rows},
        }
        return {
            "message_id": self.id,
            "from": self.sender.to_json(),
            "chat": self.chat.to_json(),
            "date": self.date,
            **_present(optional),
            **self.extra,
        }

    def summary(self) -> str:
        parts = [f"#{self.id} {self.sender.name}: {self.content.text.plain!r}"]
        parts += [f"[{button['text']}]" for button in self.content.markup.buttons]
        notes = {
            "prompt": self.content.markup.force_reply,
            "document": self.document,
            f"topic {self.topic_id}": self.topic_id,
            "edited": self.edit_date,
            "deleted": self.is_deleted,
        }
        return " ".join(parts + [f"({note})" for note in (*_present(notes), *self.extra)])

    def _thread_id(self) -> int | None:
        if self.topic_id or self.chat.type != "supergroup" or not self.reply_to:
            return self.topic_id
        # A supergroup numbers plain reply chains too, though they are not topics.
        root = self.reply_to
        while root.reply_to:
            root = root.reply_to
        return root.id

    def _document_json(self) -> Json | None:
        if not self.document:
            return None
        return {
            "file_name": self.document.filename,
            "mime_type": self.document.mime_type,
            "file_id": f"document-{self.serial}",
            "file_unique_id": f"unique-{self.serial}",
            "file_size": len(self.document.content),
        }


@dataclass
class CallbackQuery:
    id: str
    created_at: float
    answer: str | None = None
