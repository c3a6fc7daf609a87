"""Stores this version's databases: `python -m tests.release.stored`.

Run it for each release that changes what is stored. Never write over a version that is out.
"""

import json
import tempfile
from contextlib import chdir
from importlib.metadata import version

from tests.release.stored.agent import SINCE_0_2
from tests.release.stored.dumps import ENGINES, FOLDER, dump, empty_databases
from tests.release.stored.fill import fill
from tests.release.stored.fill_newer import fill_newer
from tests.support.postgres import Postgres


def main():
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), Postgres.started() as postgres:
        for engine, server in zip(ENGINES, (None, postgres), strict=True):
            folder = FOLDER / version("sayso") / engine
            folder.mkdir(parents=True, exist_ok=True)
            with empty_databases(scratch, server) as urls:
                outside = fill(urls, **SINCE_0_2) | fill_newer(urls)
                (folder / "outside.json").write_text(json.dumps(outside, indent=2) + "\n")
                for name, url in urls.items():
                    (folder / f"{name}.sql").write_text(dump(url), "utf-8")


main()
