from sayso._client.settings import Settings
from tests.support.docs import run_page


def test_the_examples(monkeypatch):
    monkeypatch.setattr(Settings, "channels", lambda self: [])
    page = run_page("docs/teams.md")
    with page.human as human:
        assert human.get(page.deploy.id).decision.by == ("ben", "ana")
        assert human.get(page.access.id).approvers == ("ana",)
