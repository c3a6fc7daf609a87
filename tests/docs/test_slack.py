import json

from tests.support.docs import blocks, run_page
from tests.support.slack.fake import MANIFEST, FakeSlack
from tests.support.waiting import eventually, in_background

PAGE = "docs/slack.md"


def test_the_examples_do_what_the_page_says(monkeypatch):
    with FakeSlack() as slack:
        me, ana = slack.user("Me"), slack.user("Ana")
        for name, value in slack.env(me).items():
            monkeypatch.setenv(name, value)
        given = {"BOT_TOKEN": slack.bot_token, "APP_TOKEN": slack.app_token, "API_URL": slack.url}
        running = in_background(run_page, PAGE, MEMBER_ID=ana.id, **given)

        me.open(me.sees("Refund this order?"), "Edit").submit({"Amount": "40"})
        eventually(lambda: slack.socket.opened == 2)
        ana.press(ana.sees("Which plan?"), "pro")
        page = running.result(30)
    assert (page.decision.args, page.plan) == ({"order": "A-17", "amount": 40}, "pro")


def test_the_page_shows_the_manifest_that_is_shipped():
    assert [json.loads(block) for block in blocks(PAGE, "json")] == [MANIFEST]
