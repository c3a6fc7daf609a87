"""Every release opens the databases of those before it, and carries on where they stopped."""

import json
import time
from datetime import timedelta

import httpx2
import pytest

from sayso import AlreadyDecided, InvalidAnswer, NotAllowed, Sayso, Telegram
from sayso._client.clients import core_of
from tests.release.stored.agent import FOREVER, NAME, SINCE_0_2, Agent, checkpointer_at, thread
from tests.release.stored.dumps import FOLDER, dump, empty_databases, restore
from tests.release.stored.fill_newer import transfer
from tests.support.server import RunningServer

STORED = sorted(path.parent for path in FOLDER.glob("*/*/sayso.sql"))


def name_of(path):
    return f"{path.parent.name}-{path.name}"


since_0_2 = pytest.mark.parametrize(
    "stored", [path for path in STORED if path.parent.name != "0.1.0"], ids=name_of
)


@pytest.fixture(params=STORED, ids=name_of)
def stored(request):
    return request.param


@pytest.fixture
def make_databases(stored, request):
    server = request.getfixturevalue("postgres") if stored.name == "postgresql" else None
    return lambda folder: empty_databases(folder, server)


@pytest.fixture
def urls(stored, make_databases, tmp_path):
    with make_databases(tmp_path) as urls:
        for name, url in urls.items():
            restore(url, (stored / f"{name}.sql").read_text("utf-8"))
        yield urls


@pytest.fixture
def outside(stored):
    return json.loads((stored / "outside.json").read_text())


@pytest.fixture
def open_as(urls, clock):
    """Fifty years on, so that today's date makes no difference."""
    clock.advance(timedelta(days=50 * 365))
    return lambda name, *channels: Sayso(
        name=name, database_url=urls["sayso"], channels=channels, clock=clock
    )


@pytest.fixture
def human(open_as):
    with open_as(NAME) as human:
        before = {request.id for request in human.list()}
        yield human
        assert {request.id for request in human.list()} == before, "someone was asked again"


@pytest.fixture
def agent(human, urls, stored):
    options = {} if stored.parent.name == "0.1.0" else SINCE_0_2
    with checkpointer_at(urls["checkpoints"]) as checkpointer:
        yield Agent(human, checkpointer, **options)


def keyed(human, key):
    [request] = [one for one in human.list() if one.key == key]
    return request


def test_a_plain_interrupt_resumes_with_its_earlier_answer(agent, human):
    run = agent.deploys.start({"version": "deploy-open"}, thread("deploy-open"))  # joins it
    [request] = run.requests
    assert (run.status, request.question) == ("waiting", "Deploy deploy-open?")
    human.decide(request.id, "approve", by="ana")
    run = agent.deploys.resume("deploy-open")
    assert run.output == {"version": "deploy-open", "tested": True, "deployed": True}


def test_an_answer_that_was_stored_and_not_yet_applied_is_kept(agent):
    run = agent.deploys.resume("deploy-answered")
    assert run.output == {"version": "deploy-answered", "tested": True, "deployed": False}


def test_human_interrupt_takes_an_edit_within_its_stored_limits(agent, human):
    [request] = agent.refunds.get("refund").requests
    assert (request.question, request.args) == ("Refund Zoë?", {"order": "A-17", "amount": 120})
    with pytest.raises(InvalidAnswer):
        human.decide(request.id, "approve", by="ana", args={"amount": 121})
    human.decide(request.id, "approve", by="ana", args={"amount": 40})
    run = agent.refunds.resume("refund")
    assert run.output == {"refund": {"order": "A-17", "amount": 40}, "by": ["ana"]}


def test_gated_tool_runs_the_open_call_and_not_the_finished_one(agent, human):
    [request] = agent.payments.get("payments").requests
    human.decide(request.id, "approve", by="ana", args={"amount": 15})
    _, acme, globex = agent.payments.resume("payments").output["messages"]
    assert (acme.tool_call_id, acme.content) == ("call-acme", "Paid 10 to acme")
    assert globex.tool_call_id == "call-globex" and "Paid 15 to globex" in globex.content
    assert agent.effects == [("pay", "globex", 15)]


def test_a_deferred_call_runs_and_a_finished_one_does_not(agent, human, outside):
    assert agent.ship("A-17") == {"parcel": "P-A-17"}
    human.decide(outside["deferred"], "approve", by="ana", args={"days": 7})
    assert human.result(outside["deferred"], 60) == "Archived apollo for 7 days"
    assert agent.effects == [("archive", "apollo", 7)]


def test_a_quorum_keeps_its_vote_and_a_key_gives_the_other(human, outside):
    request = human.submit("Release?", key="quorum", to="leads", quorum=2, expires_in=None)
    assert (request.status, request.approved_by) == ("pending", ("ana",))
    with pytest.raises(NotAllowed):
        human.decide(request.id, "approve", by="cy")
    with RunningServer(human) as server:
        httpx2.post(
            f"{server.url}/v1/requests/{request.id}/decision",
            headers={"authorization": f"Bearer {outside['key']}"},
            json={"answer": "approve"},
        ).raise_for_status()
    decision = human.wait(request.id, 60)
    assert (decision.status, decision.by) == ("approved", ("ana", "ben"))


def test_a_decided_request_gives_its_answer_and_takes_no_other(human):
    decision = human.ask("Which plan?", key="decided", options=["basic", "pro"], **FOREVER)
    assert str(decision) == 'Answered by ana: "pro". Comment: It\'s "the" one ✅'
    with pytest.raises(AlreadyDecided):
        human.decide(decision.request_id, "respond", value="basic", by="ana")


def test_a_stored_timer_fires(human):
    assert human.wait(keyed(human, "expiring").id, 60).status == "expired"


def test_a_button_on_an_old_telegram_message_works(tg, open_as, outside):
    bot = Telegram(tg.token, api_url=tg.url, poll=False)
    with open_as(NAME, bot) as human:
        request = keyed(human, "telegram")
        assert bot.handle_update(outside["tap"])
        decision = human.wait(request.id, 60)
    assert (decision.status, decision.by, decision.channel) == ("approved", ("cy",), "telegram")


def test_mail_arrives_once(human, open_as):
    again = human.send("billing", "Refund A-17,\nplease.", subject="Kettle", key="mail")
    with open_as("billing") as billing:
        message = next(billing.messages(timeout=60))
        message.ack()
        assert list(billing.messages(timeout=0)) == []
    assert (message.id, message.sender, message.subject) == (again.id, NAME, "Kettle")
    assert message.body == "Refund A-17,\nplease."


def test_people_are_as_they_were(human):
    people = core_of(human).backend().directory.people().items
    assert {
        one.id: (one.name, list(one.groups), list(one.addresses), one.admin) for one in people
    } == {
        "ana": ("Ana Ruiz", ["leads"], [], True),
        "ben": (None, ["leads"], ["email"], False),
        "cy": ("Cy", [], ["telegram"], False),
    }


def test_once_opened_it_has_the_schema_of_a_new_database(human, urls, make_databases, tmp_path):
    def schema(url):
        statements = (" ".join(one.split()) for one in dump(url).split(";\n"))
        return {one for one in statements if one.startswith(("CREATE ", "ALTER "))}

    with make_databases(tmp_path / "new") as new:
        with Sayso(database_url=new["sayso"], channels=[]) as fresh:
            assert fresh.list() == []
        assert schema(urls["sayso"]) == schema(new["sayso"]), (
            "A released migration was changed. Add a new one instead."
        )


@since_0_2
def test_a_rule_still_routes_and_a_file_is_whole(human):
    request = keyed(human, "routed")
    assert (request.rule, request.risk, request.approvers) == ("large transfers", "high", ("ben",))
    assert human.download(request.id, request.attachments[0]).decode() == "payee,amount\nZoë,900\n"
    with pytest.raises(NotAllowed):
        human.decide(request.id, "approve", by="ana")
    assert human.decide(request.id, "approve", by="ben").status == "approved"


@since_0_2
def test_a_policy_and_what_is_left_of_a_grant_hold_for_new_requests(urls, clock, outside):
    clock._offset = outside["stored_at"] - time.time()
    with Sayso(name=NAME, database_url=urls["sayso"], channels=[], clock=clock) as human:
        assert transfer(human, "over the total", 21, standing=True).status == "pending"
        assert transfer(human, "within it", 20, standing=True).status == "approved"
        assert transfer(human, "large", 501).rule == "large transfers"


def test_both_engines_are_stored():
    assert {path.name for path in STORED} == {"sqlite", "postgresql"}


def test_earlier_decisions_count_in_the_metrics(human, stored):
    engine = human._core.backend()
    statuses = ("approved", "rejected", "answered")
    ended = [one for status in statuses for one in engine.search(None, status, None, 500)]
    # Release 0.1.0 also counted what no person decided, and a counter must not go down.
    unasked = () if stored.parent.name == "0.1.0" else ("auto_approve", "standing")
    decided = sum(one.decision.channel not in unasked for one in ended)
    totals = engine.operations.statistics()
    assert totals.decided == totals.decided_within[-1][1] == decided > 0
    assert totals.pending == len(engine.list_requests(None, "pending", None).items) > 0
