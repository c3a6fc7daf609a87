"""A person on a fake Telegram, and the process that takes their answers from it."""

import time

from sayso import Sayso, Telegram
from sayso.testing import FakeTelegram
from tests.chaos import answers, journal

_METHODS = ("getUpdates", "sendMessage", "editMessageText", "answerCallbackQuery")
_FAILING_SHARE = 0.3
_CALLS_PLANNED = 40


def listen(databases, token, url, chat_id):
    human = Sayso(database_url=databases.url, channels=[Telegram(token, chat_id, api_url=url)])
    human.list()
    journal.note("listening")
    human.serve()


def hold_phone(dice):
    """With `dice`, Telegram fails at random."""
    with FakeTelegram(rate_limits=False) as telegram:
        if dice is not None:
            _plan_failures(telegram, dice)
        person, counted = _Person(telegram.user("Ana")), 0
        journal.note("phone", token=telegram.token, url=telegram.url, chat_id=person.user.id)
        while True:
            person.look()
            calls = telegram._calls
            for call in calls[counted:]:
                if call.status in (429, 500, 502):
                    journal.note("refused", method=call.method, status=call.status)
            counted = len(calls)
            time.sleep(0.03)


def _plan_failures(telegram, dice):
    for method in _METHODS:
        failing = [n for n in range(_CALLS_PLANNED) if dice.random() < _FAILING_SHARE]
        # A call that one rule lets through is offered to the next, and one that it fails is not.
        for earlier, number in enumerate(failing):
            status = dice.choice([429, 500, 502])
            is_delivered = status != 429 and dice.random() < 0.5
            telegram.fail(method, status, after=number - earlier, delivered=is_delivered)


class _Person:
    """Does each thing once, and repeats an answer only when told that it was not recorded."""

    def __init__(self, user):
        self.user = user
        self._done = set()
        self._replies = 0

    def look(self):
        messages = self.user.chat.messages
        refusals = sum("nothing was recorded" in message.text for message in messages)
        for message in messages:
            question = answers.question_in(message.text)
            if "by Ana" in message.text:
                if question and self._is_new("confirmed", question):
                    journal.note("confirmed", question=question)
            elif message.force_reply:
                # A prompt whose send seemed to fail is one that Sayso does not know.
                if self._replies <= refusals and self._is_new("prompt", message.id):
                    self._replies += 1
                    self.user.reply(message, answers.expected(answers.EDITED))
            elif any("Discard" in label for label in message.buttons):
                is_edited = any("Approve" in label for label in message.buttons)
                if self._is_new("panel", is_edited):
                    self.user.tap(message, "Approve" if is_edited else "Memo")
            elif question and message.buttons:
                if self._is_new("copy", message.id):
                    journal.note("shown", question=question)
                if self._is_new("answer", question):
                    self._answer(message, question)

    def _answer(self, message, question):
        journal.note("asked", question=question)
        if question == answers.EDITED:
            self.user.tap(message, "Edit")
        elif question == answers.APPROVED:
            self.user.tap(message, "Approve")
        elif question == answers.REJECTED:
            self.user.reply(message, f"/reject {answers.expected(question)}")
        else:
            self.user.reply(message, answers.expected(question))

    def _is_new(self, *deed):
        is_new = deed not in self._done
        self._done.add(deed)
        return is_new
