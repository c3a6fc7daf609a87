"""Fixtures for a module to take: a client whose one channel records what Ana and Ben are sent."""

import pytest

from tests.support.recorder import Inbox


@pytest.fixture
def inbox():
    return Inbox("ana", "ben")


@pytest.fixture
def human(make_human, inbox):
    return make_human(inbox)
