"""The state that the bot's side and the people's side share. Callers hold the monitor's lock."""

from itertools import count

from .params import Upload
from .records import BOT, Account, CallbackQuery, Chat, ChatType, Content, Json, Message
from .timing import Clock, Monitor
from .updates import UpdateQueue
from .webhook import Webhook


class World:
    def __init__(self) -> None:
        self.clock = Clock()
        self.monitor = Monitor()
        self.updates = UpdateQueue(self.clock, self.monitor)
        self.webhook = Webhook()
        self.accounts: dict[int, Account] = {BOT.id: BOT}
        self.chats: dict[int, Chat] = {}
        self.queries: dict[str, CallbackQuery] = {}
        # Too wide for 32 bits, like real ids, so that a narrow column fails in tests.
        self._chat_ids = {
            "private": count(7_000_000_001),
            "group": count(-4_000_000_001, -1),
            "supergroup": count(-1_002_000_000_001, -1),
        }
        self._query_ids = count(4_000_000_000_000_000_001)
        self._serials = count(1)

    def add_chat(self, kind: ChatType, title: str) -> Chat:
        chat = Chat(next(self._chat_ids[kind]), kind, title)
        self.chats[chat.id] = chat
        return chat

    def add_query(self, query_id: str | None = None) -> CallbackQuery:
        query_id = query_id or str(next(self._query_ids))
        return self.queries.setdefault(query_id, CallbackQuery(query_id, self.clock.now()))

    def add_message(
        self,
        chat: Chat,
        sender: Account,
        content: Content | None = None,
        *,
        reply_to: Message | None = None,
        topic_id: int | None = None,
        document: Upload | None = None,
        extra: Json | None = None,
    ) -> Message:
        message = Message(
            id=len(chat.history) + 1,
            serial=next(self._serials),
            chat=chat,
            sender=sender,
            date=int(self.clock.now()),
            content=content or Content(),
            reply_to=reply_to,
            topic_id=reply_to.topic_id if reply_to else topic_id,
            document=document,
            extra=extra or {},
        )
        chat.history.append(message)
        return message

    def announce(self, chat: Chat, sender: Account, **fields: object) -> None:
        """Post a service message, which reaches the bot even in privacy mode."""
        message = self.add_message(chat, sender, extra=fields)
        if chat.includes(BOT):
            self.updates.publish("message", message.to_json())

    def change_bot_status(self, chat: Chat, status: str, by: Account) -> None:
        if chat.status_of(BOT) == status:
            return
        before = member_json(chat, BOT)
        chat.statuses[BOT.id] = status
        self.updates.publish(
            "my_chat_member",
            {
                "chat": chat.to_json(),
                "from": by.to_json(),
                "date": int(self.clock.now()),
                "old_chat_member": before,
                "new_chat_member": member_json(chat, BOT),
            },
        )


def member_json(chat: Chat, account: Account) -> Json:
    member: Json = {"user": account.to_json(), "status": chat.status_of(account)}
    if member["status"] == "kicked":
        member["until_date"] = 0
    return member
