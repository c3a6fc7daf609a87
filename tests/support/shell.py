import os
import subprocess
import sysconfig


def run_shell(script, **variables):
    """What a script prints. It finds this environment's `sayso`, and has to succeed."""
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path} | variables
    result = subprocess.run(
        ["sh", "-euc", script], env=env, input="", capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
