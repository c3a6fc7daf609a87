import subprocess
import sys

from tests.support.docs import blocks


def test_the_readme_runs_as_a_script_against_telegram(tg, tmp_path):
    ana = tg.user("Ana")
    (tmp_path / ".env").write_text("".join(f"{k}={v}\n" for k, v in tg.env(ana).items()))
    (tmp_path / "agent.py").write_text("\n".join(blocks("README.md")))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "agent.py"], text=True, **pipes) as script:
        try:
            ana.tap(ana.chat.wait_for("A-17", timeout=60), "Approve")
            ana.tap(ana.chat.wait_for("Deploy 2.4?", timeout=60), "Approve")
            printed = script.communicate(timeout=60)
        finally:
            script.kill()
    assert printed == ("Refunded 120.00 for A-17\n{'deployed': True}\n", "")
