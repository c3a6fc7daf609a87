"""A policy's rules, and which of them counts for a request."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from sayso._domain.limits import MAX_NAME_LENGTH
from sayso._domain.people import Person
from sayso._domain.policy.conditions import Condition, Evaluation, any_of, compile_condition
from sayso._domain.policy.guards import Index
from sayso._domain.policy.mentions import REQUESTER_EMAIL
from sayso._domain.policy.syntax import BadCondition
from sayso._domain.policy.values import loose

Effect = Literal["deny", "ask", "allow"]
_PRECEDENCE: tuple[Effect, ...] = ("deny", "ask", "allow")
_PLANS_KEPT = 1024
_BATCH = 25
_LONG_NAME = f"The action's name is longer than {MAX_NAME_LENGTH} characters."


@dataclass(frozen=True)
class Facts:
    """What a rule can see of a request or a call. The values are plain JSON.

    `hidden` has the names, at any depth, of arguments that were left out or masked.
    `requester_email` is the address of the person whose id is `requested_by`.
    """

    agent: str
    action: str | None = None
    args: Mapping[str, Any] | None = None
    requested_by: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    hidden: Collection[str] = ()
    requester_email: str | None = None


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One `[[rule]]`, as it is stored. What the file leaves out is None, and times are seconds.

    `action` and `agent` hold globs, of which one has to match.
    """

    name: str
    then: Effect
    action: tuple[str, ...] = ("*",)
    agent: tuple[str, ...] = ("*",)
    when: str | None = None
    reason: str | None = None
    to: tuple[Person, ...] | None = None
    quorum: int | Literal["all"] | None = None
    expires_in: float | None = None
    remind_every: float | None = None
    escalate_after: float | None = None
    escalate_to: tuple[Person, ...] | None = None
    standing: bool | None = None
    risk: Literal["high"] | None = None
    stand_ins: bool | None = None


@dataclass(frozen=True)
class Verdict:
    """A rule that matches. `failure` says why its condition had no answer, if it had none.

    If an ask has no answer, Sayso cannot know whether it is the first that holds. `further` then
    has the later asks that could be, down to one that surely holds. All of them have to be met.
    """

    rule: Rule
    failure: str | None = None
    further: tuple[Rule, ...] = ()

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (self.rule, *self.further)

    @property
    def expires_in(self) -> float | None:
        return min((rule.expires_in for rule in self.rules if rule.expires_in), default=None)

    @property
    def counts(self) -> bool:
        """A condition that has no answer counts as true for ask and deny, and never allows."""
        return self.failure is None or self.rule.then != "allow"


class Policy:
    """Version 0, with no rules, stands for a database that has never had a policy."""

    def __init__(self, version: int = 0, rules: Iterable[Rule] = ()) -> None:
        self.version, self.rules = version, tuple(rules)
        self.by_precedence = sorted(self.rules, key=lambda rule: _PRECEDENCE.index(rule.then))
        self._globs = [(Globs(rule.agent), Globs(rule.action)) for rule in self.by_precedence]
        self._plans: dict[tuple[str, str], _Plan] = {}
        self.is_compiled = not any(rule.when for rule in self.rules)

    def compile(self) -> None:
        """Do now the slow work that the first `judge` would do."""
        for rule in self.rules:
            _condition_of(rule)
        self.is_compiled = True

    def judge(self, facts: Facts) -> Verdict | None:
        """The rule that counts, or None if no rule matches. It never raises."""
        counting = (verdict for verdict in self.matches(facts) if verdict.counts)
        first = next(counting, None)
        if first is None or first.failure is None or first.rule.then != "ask":
            return first
        further = []
        for later in counting:
            if later.rule.then == "ask":
                further.append(later.rule)
            if later.failure is None:
                break
        return replace(first, further=tuple(further))

    def matches(self, facts: Facts) -> Iterator[Verdict]:
        """Each rule whose condition is true or has no answer, by precedence."""
        if not self.rules:
            return iter(())
        return self._plan(facts.agent, facts.action or "").matches(facts)

    def may_apply(self, agent: str, action: str | None) -> bool:
        """Whether some rule's globs match, whatever its condition."""
        return bool(self.rules and self._plan(agent, action or "").steps)

    def _plan(self, agent: str, action: str) -> "_Plan":
        if len(action) > MAX_NAME_LENGTH:  # matching it against the globs could take seconds
            return _Plan([(rule, _LONG_NAME) for rule in self._matching(agent, None)])
        if (plan := self._plans.get((agent, action))) is None:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            steps = [(rule, _condition_of(rule)) for rule in self._matching(agent, action)]
            plan = self._plans[agent, action] = _Plan(steps)
        return plan

    def _matching(self, agent: str, action: str | None) -> list[Rule]:
        """With None, the rules for any action."""
        agent, action = loose(agent), action and loose(action)
        return [
            rule
            for rule, (agents, actions) in zip(self.by_precedence, self._globs, strict=True)
            if agents.match(agent) and (action is None or actions.match(action))
        ]


class Globs:
    def __init__(self, globs: Iterable[str]) -> None:
        self.names = {loose(glob) for glob in globs}
        self.patterns = [glob for glob in self.names if not set(glob).isdisjoint("*?[")]

    def match(self, name: str) -> bool:
        """`name` has to be `loose` already."""
        return name in self.names or any(fnmatchcase(name, glob) for glob in self.patterns)

    def cover(self, other: "Globs") -> bool:
        """Whether these surely match every name that the others do."""
        stars = [glob for glob in self.patterns if set(glob).isdisjoint("?[")]
        return all(
            glob in self.names or any(fnmatchcase(glob, star) for star in stars)
            for glob in other.names
        )


def _condition_of(rule: Rule) -> Condition | str | None:
    """Text, for a stored condition that this release or its library no longer accepts."""
    with suppress(BadCondition):
        return None if rule.when is None else compile_condition(rule.when)
    return "The condition cannot be read. Apply the policy again to see why."


class _Plan:
    """The rules for one agent and action. Text in a condition's place says why it has no answer."""

    def __init__(self, steps: list[tuple[Rule, Condition | str | None]]) -> None:
        self.steps = steps
        self._unguarded: list[int] = []
        self._indexes: dict[str, Index] = {}
        plain = []
        for place, (_, condition) in enumerate(steps):
            if isinstance(condition, Condition) and (guard := condition.guard):
                self._indexes.setdefault(guard.variable, Index(guard.input)).add(guard, place)
            elif isinstance(condition, Condition) and condition.is_plain:
                plain.append(place)
            else:
                self._unguarded.append(place)
        # Most are false, and one call to the library can tell that of a whole batch.
        self._batches = []
        while len(plain) >= _BATCH:
            batch, plain = plain[:_BATCH], plain[_BATCH:]
            sources = tuple(steps[place][0].when or "" for place in batch)
            self._batches.append((any_of(sources), batch))
        self._unguarded += plain

    def matches(self, facts: Facts) -> Iterator[Verdict]:
        filled = {"action": facts.action or "", "args": facts.args or {}}
        email = {REQUESTER_EMAIL: facts.requester_email or facts.requested_by}
        evaluation = Evaluation(vars(facts) | filled | email)
        candidates = set(self._unguarded)
        for variable, index in self._indexes.items():
            value = evaluation.value(variable, index.input)
            candidates.update(index.passed_by(value, evaluation.budget))
        for any_holds, batch in self._batches:
            if evaluation.outcome(any_holds) is not False:
                candidates.update(batch)
        for place in sorted(candidates):
            rule, condition = self.steps[place]
            if not isinstance(condition, Condition):
                yield Verdict(rule, condition)
            elif (outcome := evaluation.outcome(condition)) is not False:
                yield Verdict(rule, None if outcome is True else outcome)
