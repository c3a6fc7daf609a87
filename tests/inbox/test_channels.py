"""A request goes to all of a person's channels, unless they turn one off."""

import pytest

from sayso._service import delivery
from sayso._store import copies
from tests.inbox.support import on_sqlite
from tests.support.waiting import eventually


@pytest.fixture
def human(make_human, bot):
    return make_human(bot())


@pytest.fixture
def phone(tg):
    return tg.user("Ana")


@pytest.fixture
def ana(sign_in, phone):
    return sign_in("ana", telegram_id=phone.id)


def channels_of(request):
    return sorted(one.channel for one in request.deliveries)


@on_sqlite
def test_an_answer_in_the_inbox_closes_the_message_in_the_chat(human, ana, phone):
    request = human.submit("Deploy?", to="ana")
    assert channels_of(request) == ["telegram", "web"]
    card = phone.chat.wait_for("Deploy?")
    ana.read(request).press("Approve")
    eventually(lambda: "Approved by Ana" in card.text and not card.buttons)


def test_a_channel_that_is_off_gets_nothing_until_it_is_on_again(human, ana, phone):
    earlier = human.submit("Earlier?", to="ana")
    eventually(lambda: all(one.status == "sent" for one in human.get(earlier.id).deliveries))
    settings = ana.open("settings").fill({"Telegram": "No"}).press("Save")
    assert not settings.control("Telegram").has_attr("checked")
    assert channels_of(human.submit("Later?", to="ana")) == ["web"]

    def reminders(tx):
        delivery.remind(tx, earlier)
        return [copy for copy in copies.live(tx, earlier.id) if copy.role == "reminder"]

    assert human._core.engine().store.write(reminders) == []
    settings.fill({"Telegram": "Yes"}).press("Save")
    phone.chat.wait_for("Later?")
