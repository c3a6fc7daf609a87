"""The wheel, on the dependencies that are here. `make installs` also tries fresh ones."""

import sys
import zipfile
from pathlib import Path

import pytest

from tests.release import uses
from tests.release.installed import CHECKOUT, Installed, output_of


@pytest.fixture(scope="module")
def target(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    output_of(*pip, "--target", folder, wheel)
    return folder


@pytest.fixture
def installed(target, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(target))
    installed = Installed(sys.executable, target / "bin")
    assert installed.folder() == target / "sayso"
    return installed


def test_it_holds_every_file_of_the_package_and_nothing_else(wheel):
    source = CHECKOUT / "src"
    files = {
        path.relative_to(source).as_posix()
        for path in source.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name for name in names if ".dist-info/" not in name} == files
    assert {"py.typed", "LICENSE"} <= {Path(name).name for name in names}


def test_the_demo_runs_outside_the_checkout(installed):
    uses.demo(installed)


def test_the_server_runs_outside_the_checkout(installed):
    uses.server(installed)
