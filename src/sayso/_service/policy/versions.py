"""The policy that is in force."""

from functools import partial

from sayso._domain.forms.paths import Problem
from sayso._domain.forms.validation import CheckNeeded, check_results
from sayso._domain.policy.rules import Policy
from sayso._store import policy as rows
from sayso._store.db.database import Tx

_NO_POLICY = Policy()
_KEPT = 16
# By number and digest. A number alone means other rules in another database, or after a restore.
_compiled: dict[tuple[int, str], Policy] = {}


def current(tx: Tx) -> Policy:
    """It asks the database each time, since another process may have applied a policy."""
    newest = rows.newest(tx)
    if newest is None:
        return _NO_POLICY
    if (policy := _compiled.get(newest)) is None:
        if len(_compiled) >= _KEPT:
            _compiled.clear()
        policy = _compiled[newest] = Policy(newest[0], rows.rules_of(tx, newest[0]))
    checked, key = check_results.get(), f"policy {newest}"
    if not policy.is_compiled and checked is not None and key not in checked:
        # Loading the CEL library takes a while, and other writers must not wait for it.
        raise CheckNeeded(key, partial(_compile, policy))
    return policy


def _compile(policy: Policy) -> list[Problem]:
    policy.compile()
    return []
