from starlette.testclient import TestClient

from tests.support.docs import run_page


def test_the_example_offers_notifications():
    page = run_page("docs/push.md")
    with page.human, TestClient(page.app) as browser:
        browser.post("/inbox/connect", data={"link": page.human.connect("lead").web_url})
        assert browser.get("/inbox/push").json()["key"]
