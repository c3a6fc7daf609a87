"""A database as SQL text, and back."""

import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.postgres import _programs

FOLDER = Path(__file__).parent
ENGINES = ("sqlite", "postgresql")


@contextmanager
def empty_databases(folder, postgres=None):
    """The URLs of Sayso's database and of the checkpointer's, by the names of their dumps."""
    if postgres is None:
        yield {name: f"sqlite:///{folder}/{name}.db" for name in ("sayso", "checkpoints")}
        return
    with postgres.database(f"s{uuid4().hex}") as ours, postgres.database(f"c{uuid4().hex}") as its:
        yield {"sayso": ours, "checkpoints": its}


def dump(url):
    if url.startswith("sqlite"):
        with _sqlite(url) as connection:
            return "".join(f"{statement}\n" for statement in connection.iterdump())
    command = [_programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    text = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    # Without psql's own commands, and settings that an older server may not have.
    return re.sub(r"(?m)^(--.*|\\.*|SET .*|)\n", "", text)


def restore(url, text):
    if url.startswith("sqlite"):
        with _sqlite(url) as connection:
            connection.executescript(text)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(text)


def _sqlite(url):
    return closing(sqlite3.connect(url.removeprefix("sqlite:///")))
