"""Adds to `fill` what release 0.2.0 was the first to store: a policy, a file and a grant."""

import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

from sayso import File, Sayso, Standing
from tests.release.stored.agent import NAME

POLICY = """
[[rule]]
name = "large transfers"
action = "transfer"
when = "args.amount > 500"
then = "ask"
to = "leads"
risk = "high"
"""


def transfer(human, key, amount, **options):
    asked = {"action": "transfer", "args": {"amount": amount}, "to": "ana", "expires_in": None}
    return human.submit("Transfer?", key=key, **asked, **options)


def fill_newer(urls):
    Path("policy.toml").write_text(POLICY)
    command = [sys.executable, "-m", "sayso", "policy", "apply", "policy.toml"]
    subprocess.run(command, env=os.environ | {"SAYSO_DATABASE_URL": urls["sayso"]}, check=True)
    with Sayso(name=NAME, database_url=urls["sayso"], channels=[]) as human:
        invoice = File("invoice.csv", "payee,amount\nZoë,900\n")
        transfer(human, "routed", 900, attachments=[invoice], requested_by="ana")
        terms = Standing(expires_in=timedelta(days=7), up_to={"amount": 50}, total={"amount": 60})
        granted = transfer(human, "granted", 10, standing=True)
        human.decide(granted.id, "approve", by="ana", standing=terms)
        assert transfer(human, "covered", 40, standing=True).status == "approved"
    return {"stored_at": time.time()}
