"""The main journeys in Firefox and WebKit: `make browsers`.

They need Firefox with `geckodriver`, WebKitGTK's `WebKitWebDriver` and a display, so this file's
name keeps them out of `make test`.
"""

import shutil
from datetime import date

import pytest
from pydantic import BaseModel
from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.support.wait import WebDriverWait

from sayso._cli import demo_graph
from sayso.langgraph import Runner
from tests.server.inbox.support import REFUND
from tests.support.waiting import in_background, pending

pytestmark = pytest.mark.one_database

LONG = "A line of background.\n" * 80

_NOT_YET = (
    exceptions.NoSuchElementException,
    exceptions.StaleElementReferenceException,
    exceptions.JavascriptException,
)
_TAKES_A_TAP = "return getComputedStyle(arguments[0]).pointerEvents !== 'none'"
_IS_IN_VIEW = """const box = arguments[0].getBoundingClientRect();
return box.height > 0 && box.bottom > 0 && box.top < innerHeight"""


def program(*names):
    """Given no path, Selenium would try to download one."""
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on PATH"
    return found


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit():
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"))
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def until(self, check):
        return WebDriverWait(self.driver, 40, 0.1, _NOT_YET).until(lambda _: check())

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector))

    def says(self, selector, words):
        self.until(lambda: words in self.find(selector).get_attribute("textContent"))

    def shows(self, selector):
        self.until(lambda: self.driver.execute_script(_IS_IN_VIEW, self.find(selector)))

    def field(self, label):
        caption = f"//label[starts-with(normalize-space(), '{label}')]/@for"
        return self.until(lambda: self.driver.find_element("xpath", f"//*[@id={caption}]"))

    def fill(self, label, text):
        self.field(label).clear()
        self.field(label).send_keys(text)

    def button(self, name):
        def ready():
            found = self.driver.find_element("xpath", f"//button[normalize-space()='{name}']")
            return self.driver.execute_script(_TAKES_A_TAP, found) and found

        return self.until(ready)

    def press(self, name):
        # WebDriver does not scroll to a button that is in the window but behind the bottom bar.
        button = self.button(name)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", button)
        button.click()

    def read(self, request):
        self.until(lambda: self.find(f"#request-{request.id}").click() or True)
        self.find("#answer")


@pytest.fixture(scope="module", params=[firefox, webkit], ids=["firefox", "webkit"])
def driver(request):
    with request.param() as started:
        started.set_window_size(500, 844)
        yield started


@pytest.fixture
def tab(human, server, driver):
    driver.get(human.connect("ana").web_url)
    (tab := Tab(driver)).press("Connect")
    tab.says("h1", "Waiting")
    yield tab
    driver.get("about:blank")


def test_an_edit_resumes_a_graph_and_back_leads_nowhere_stale(human, tab, tmp_path):
    with demo_graph.refund_graph(tmp_path / "checkpoints.db") as graph:
        runner, config = Runner(graph, human, to="ana"), {"configurable": {"thread_id": "t1"}}
        run = in_background(runner.invoke, demo_graph.TICKET, config)
        tab.read(*pending(human))
        tab.press("Edit")
        tab.fill("Amount", "500")
        tab.press("Review edits")
        tab.says(".error", "at most 120")
        tab.fill("Amount", "40,50")
        tab.press("Review edits")
        tab.says("ins", "40.5")
        tab.driver.refresh()
        tab.press("Approve")
        tab.says("#outcome", "Approved with edits by ana")
        assert "Refunded $40.50" in run.result(60)["result"]
    tab.driver.back()
    tab.says("#outcome", "Approved with edits by ana")
    assert not tab.driver.find_elements("css selector", "#late, #unsent")


def test_a_form_keeps_lines_and_holds_back_a_half_typed_date(human, tab):
    class Visit(BaseModel):
        notes: str
        day: date | None = None

    tab.read(first := human.submit("Visit?", schema=Visit, to="ana"))
    tab.fill("Notes", f"Two{webdriver.Keys.ENTER}lines")
    tab.press("Send")
    assert human.wait(first.id, 30).value == Visit(notes="Two\nlines")

    tab.says("#outcome", "Answered")
    tab.find(".back").click()
    tab.read(second := human.submit("Another?", schema=Visit, to="ana"))
    tab.fill("Notes", "Soon")
    tab.driver.execute_script("arguments[0].focus()", tab.field("Day"))
    webdriver.ActionChains(tab.driver).send_keys("12").perform()
    tab.press("Send")
    tab.until(lambda: tab.driver.switch_to.active_element == tab.field("Day"))
    tab.press("Reject")
    assert human.wait(second.id, 30).status == "rejected"


def test_a_change_is_told_in_view_and_the_input_is_kept(human, tab):
    request = human.submit("Refund?", details=LONG, to=["ana", "ben"], quorum=2, **REFUND)
    tab.read(request)
    tab.press("Edit")
    tab.fill("Amount", "40")
    human.decide(request.id, "approve", by="ben", args={"amount": 99})
    tab.shows("#stale")
    tab.press("Show the new version")
    tab.shows("#late")
    tab.press("Edit")
    assert tab.field("Amount").get_attribute("value") == "40"
    tab.fill("Amount", "45")
    human.cancel(request.id)
    tab.shows("#outcome")
    tab.says("#unsent", "45")


def test_a_new_button_takes_no_tap_at_first(human, tab):
    tab.read(human.submit("Deploy?", to="ana"))
    script = """const fresh = arguments[0].cloneNode(true);
    arguments[0].after(fresh);
    for (const animation of fresh.getAnimations()) animation.currentTime = 300;
    return getComputedStyle(fresh).pointerEvents"""
    assert tab.driver.execute_script(script, tab.button("Approve")) == "none"


def test_notes_keep_up_and_signing_out_ends_the_session(human, tab):
    tab.find("a[href$=notes]").click()
    tab.says("h1", "Notes")
    human.send("ana", "All done")
    tab.says("main", "All done")
    tab.find("a[href$=settings]").click()
    tab.press("Sign out")
    tab.says("h1", "not signed in")
