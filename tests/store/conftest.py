import pytest

from sayso._store import open_store


@pytest.fixture
def make_store(database_url, clock, no_background_crash):
    """Each store stands for one process."""
    made = []

    def make():
        made.append(open_store(database_url, clock))
        return made[-1]

    yield make
    for store in made:
        store.close()


@pytest.fixture
def store(make_store):
    return make_store()
