import subprocess
import sys

import pytest

from tests.support.docs import blocks
from tests.support.ports import free_port
from tests.support.shell import run_shell


@pytest.mark.parametrize(
    ("number", "asked", "output"),
    [(0, "A-17", "Refunded 120.00 for A-17\n"), (1, "Deploy 2.4?", "{'deployed': True}\n")],
)
def test_each_example_runs_by_itself_against_telegram(tg, tmp_path, number, asked, output):
    ana = tg.user("Ana")
    (tmp_path / ".env").write_text("".join(f"{k}={v}\n" for k, v in tg.env(ana).items()))
    (tmp_path / "agent.py").write_text(blocks("README.md")[number])
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "agent.py"], text=True, **pipes) as script:
        try:
            ana.tap(ana.chat.wait_for(asked, timeout=60), "Approve")
            printed = script.communicate(timeout=60)
        finally:
            script.kill()
    assert printed == (output, "")


def test_the_server_example_completes_with_curl(tmp_path):
    (tmp_path / "agent.py").write_text(blocks("README.md")[0])
    start, answer = (b for b in blocks("README.md", "sh") if "8787" in b)
    port = free_port()
    start = start.replace("sayso serve &", f"sayso serve --port {port} >/dev/null & SERVER=$!")
    until_asked = 'until sayso list --json | jq -e ".[0]" >/dev/null; do :; done\n'
    script = f"trap 'kill $SERVER' EXIT\n{start}AGENT_PID=$!\n{until_asked}{answer}wait $AGENT_PID"
    assert "Refunded 40.00 for A-17" in run_shell(script.replace("8787", str(port)))
