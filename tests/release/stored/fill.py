"""Leaves unfinished work of every kind in two empty databases.

Old releases run this file too, so it uses only the public names of release 0.1.0.
As a program, it takes the databases' URLs as JSON, and the file to write its result to.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient
from langchain_core.messages import AIMessage

from sayso import Sayso, Telegram
from sayso.server import create_app
from sayso.testing import FakeTelegram
from tests.release.stored.agent import FOREVER, NAME, Agent, checkpointer_at, thread


def park_threads(agent):
    human = agent.human
    for name in ("deploy-open", "deploy-answered"):
        run = agent.deploys.start({"version": name}, thread(name))
        human.decide(run.requests[0].id, "approve", by="ana")
        [second] = agent.deploys.resume(name).requests
    human.decide(second.id, "reject", by="ana")  # and the process ends before it resumes

    agent.refunds.start({}, thread("refund"))

    calls = [
        {"name": "pay", "id": f"call-{payee}", "args": {"payee": payee, "amount": amount}}
        for payee, amount in (("acme", 10), ("globex", 20))
    ]
    run = agent.payments.start({"messages": [AIMessage("", tool_calls=calls)]}, thread("payments"))
    [acme] = [one for one in run.requests if one.args["payee"] == "acme"]
    human.decide(acme.id, "approve", by="ana")
    agent.payments.resume("payments")


def leave_requests(agent):
    human = agent.human
    release = human.submit("Release?", key="quorum", to="leads", quorum=2, expires_in=None)
    human.decide(release.id, "approve", by="ana")
    plan = human.submit("Which plan?", key="decided", options=["basic", "pro"], **FOREVER)
    human.decide(plan.id, "respond", value="pro", by="ana", comment='It\'s "the" one ✅')
    human.submit("Lunch?", key="expiring", to="ana", expires_in=3600)
    agent.ship("A-17")
    return agent.archive("apollo", 30).id


def sign_in(human, person):
    """The cookies of a browser that has opened the person's connect link and pressed Connect."""
    with TestClient(create_app(human), base_url="http://127.0.0.1") as browser:
        page = browser.get(urlsplit(human.connect(person).web_url).path)
        fields = BeautifulSoup(page.text, "html.parser").select("form input[name]")
        form = {field["name"]: field["value"] for field in fields}
        browser.post("/inbox/connect", data=form)
        assert browser.get("/inbox/").is_success
        return dict(browser.cookies)


def create_key(database_url):
    command = [sys.executable, "-m", "sayso", "keys", "create", "ben", "--role", "approver"]
    env = os.environ | {"SAYSO_DATABASE_URL": database_url}
    return subprocess.check_output(command, env=env, text=True).strip()


def fill(urls, **runner_options):
    """Returns what the world outside the databases holds."""
    with FakeTelegram() as tg, checkpointer_at(urls["checkpoints"]) as checkpointer:
        phone, bot = tg.user("Cy"), Telegram(tg.token, api_url=tg.url, poll=False)
        with Sayso(name="billing", database_url=urls["sayso"], channels=[]) as billing:
            billing.allow_senders([NAME])
        with Sayso(name=NAME, database_url=urls["sayso"], channels=[bot]) as human:
            human.add_person("ana", name="Ana Ruiz", groups=["leads"], admin=True)
            human.add_person("ben", email="ben@example.com", groups=["leads"])
            human.add_person("cy", name="Cy", telegram_id=phone.id)
            agent = Agent(human, checkpointer, **runner_options)
            park_threads(agent)
            deferred = leave_requests(agent)
            human.send("billing", "Refund A-17,\nplease.", subject="Kettle", key="mail")
            human.submit("Restock?", key="telegram", to="cy", expires_in=None)
            phone.tap(phone.chat.wait_for("Restock?", timeout=60), "Approve")
            cookies, link = sign_in(human, "ana"), human.connect("ben").web_url
        assert agent.effects == [("pay", "acme", 10), ("ship", "A-17")]
        secrets = {"key": create_key(urls["sayso"]), "cookies": cookies, "link": link}
        return {"deferred": deferred, "tap": tg.unconfirmed[-1], **secrets}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(fill(json.loads(sys.argv[1]))))
