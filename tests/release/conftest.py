import pytest


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    from tests.release.installed import build_wheel

    return build_wheel(tmp_path_factory.mktemp("wheel"))
