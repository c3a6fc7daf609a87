"""Sayso as a user has it: built, installed, and run away from the checkout."""

import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

from tests.cli.support import finished, read_until

CHECKOUT = Path(__file__).parents[2]


def output_of(*command, code=0, input="", **options):
    """Standard output and then standard error, of a command that has to exit with `code`."""
    done = subprocess.run(command, input=input, capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def build_wheel(folder):
    """By way of the source archive, as `python -m build` does, so a file lost there shows too."""
    build = [sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"]
    output_of(*build, "sdist", cwd=CHECKOUT)
    [archive] = folder.glob("*.tar.gz")
    output_of("tar", "-xf", archive, cwd=folder)
    output_of(*build, "wheel", cwd=folder / archive.name.removesuffix(".tar.gz"))
    [wheel] = folder.glob("*.whl")
    return wheel


class Installed:
    """Its commands run in the current folder, with the current environment."""

    def __init__(self, python, scripts):
        self.python, self._program = python, scripts / "sayso"

    def sayso(self, *words, **options):
        return output_of(self._program, *words, **options)

    def script(self, source, **options):
        return output_of(self.python, "-c", textwrap.dedent(source), **options)

    @contextmanager
    def serving(self, *words):
        """Yields the greeting of `sayso serve`, and checks that it stops cleanly."""
        command = [self._program, "serve", "--port", "0", *words]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **streams) as server:
            try:
                yield read_until(server.stdout, "Ctrl-C stops it")
                server.send_signal(signal.SIGTERM)
                assert "Traceback" not in finished(server)[1]
            finally:
                server.kill()
                sys.stderr.write("" if server.stderr.closed else server.stderr.read())

    def folder(self):
        return Path(self.script("import sayso; print(sayso.__path__[0])").strip())
