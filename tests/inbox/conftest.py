from contextlib import ExitStack

import pytest

from tests.inbox.support import Browser, serving


@pytest.fixture
def server(human):
    """Under a prefix, so that every test also proves that addresses are relative."""
    with serving(human, prefix="/tools/sayso") as running:
        yield running


@pytest.fixture
def browser(server):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Browser(server, **options))


@pytest.fixture
def sign_in(human, browser):
    def connect(person, **details):
        if person == "operator":
            invite = human._core.engine().connect_operator()
        else:
            human.add_person(person, name=person.title(), **details)
            invite = human.connect(person)
        device = browser()
        assert device.connect(invite).status == 200
        return device

    return connect


@pytest.fixture
def ana(sign_in):
    return sign_in("ana")


@pytest.fixture
def ben(sign_in):
    return sign_in("ben")
