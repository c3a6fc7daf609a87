import pytest

from sayso import Sayso
from sayso.testing import ScriptedPerson


@pytest.fixture
def local(tmp_path, clock):
    """For what does not depend on the database: a client on SQLite alone."""
    with Sayso(database_url=f"sqlite:///{tmp_path}/local.db", channels=[], clock=clock) as human:
        yield human


@pytest.fixture
def person():
    scripted = ScriptedPerson()
    yield scripted
    scripted.assert_done()
