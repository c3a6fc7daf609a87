"""The model of one request: who may answer it, and when it has enough approvals.

Like `model.py`, this imports nothing from Sayso, so that a bug there is not shared.
"""

from dataclasses import dataclass, field, replace
from itertools import product

from tests.simulation.inputs import Ask, Edit, Routing, Rule


class Refused(Exception):
    """The service has to refuse this, and change nothing."""


def require(condition, why):
    if not condition:
        raise Refused(why)


def offers_standing(ask, rule):
    is_offered = ask.standing if rule is None or rule.standing is None else rule.standing
    return bool(is_offered) and not ask.is_risky and not (rule and rule.is_risky)


@dataclass
class Need:
    """`places` are pairs of a person and the name under which they were asked."""

    source: Routing
    places: set[tuple[str, str]]
    quorum: int
    escalate_at: float | None
    has_escalated: bool = False

    @property
    def people(self):
        return {person for person, _ in self.places}

    @property
    def is_ruled(self):
        return isinstance(self.source, Rule)

    def is_met_by(self, seats):
        return len(self.people & set(seats)) >= self.quorum


@dataclass
class Call:
    """What has become of an approved call. Until it first starts, `status` is None."""

    status: str | None = None
    attempt: str | None = None
    lease: tuple[str, float] | None = None  # its holder and its end
    starts: int = 0
    retries: int = 0


@dataclass
class Request:
    id: str
    ask: Ask
    amount: int | None
    is_risky: bool
    call: Call | None
    status: str = "pending"
    revision: int = 1
    deadline: float | None = None
    needs: list[Need] = field(default_factory=list)
    places: set[tuple[str, str]] = field(default_factory=set)
    lent: set[tuple[str, str]] = field(default_factory=set)  # stand-ins, and for whom
    votes: list[str] = field(default_factory=list)
    edit: Edit | None = None
    offers_standing: bool = False
    is_risk_new: bool = False
    by: tuple[str, ...] = ()
    seats: tuple[str, ...] = ()  # the people in whose name it was approved
    value: str | None = None
    covered_by: str | None = None

    def copy(self):
        """One that shares nothing that can change."""
        return replace(
            self,
            call=self.call and replace(self.call),
            needs=[replace(need, places=set(need.places)) for need in self.needs],
            places=set(self.places),
            lent=set(self.lent),
            votes=list(self.votes),
        )

    @property
    def own(self):
        return {person for person, _ in self.places}

    @property
    def approvers(self):
        return self.own | {person for person, _ in self.lent}

    @property
    def call_status(self):
        if self.call.status:
            return self.call.status
        if self.status == "pending":
            return "checking" if self.edit else "waiting"
        return "approved" if self.status == "approved" else "refused"

    @property
    def is_unused_approval(self):
        return self.call is not None and self.call_status == "approved"

    def is_overdue(self, now):
        return self.status == "pending" and self.deadline is not None and now >= self.deadline

    def end(self, status, by=()):
        self.status, self.by, self.edit = status, tuple(by), None

    def void(self, person):
        self.votes = [voter for voter in self.votes if voter != person]
        if self.edit and self.edit.by == person:
            self.edit = None

    def has_need_of(self, rule):
        def terms(one):
            return one.to, one.quorum, one.escalate_to, one.escalate_after, one.stand_ins

        return any(need.is_ruled and terms(need.source) == terms(rule) for need in self.needs)

    def add(self, new, now):
        """A rule's need takes the place of the agent's own only where it is at least as strict."""

        def is_replaced(old):
            later = set(new.source.escalate_to) <= set(old.source.escalate_to)
            is_stricter = new.people <= old.people and later and new.quorum >= old.quorum
            return not old.is_ruled and is_stricter

        self.needs = [*(old for old in self.needs if not is_replaced(old)), new]
        self.places |= new.places
        for lifetime in filter(None, [new.source.expires_in]):
            self.deadline = min(self.deadline or float("inf"), now + lifetime)

    def tighten(self, rule):
        self.is_risky |= rule.is_risky
        self.offers_standing &= offers_standing(self.ask, rule)

    def could_approve_alone(self, person):
        is_enough = all(need.quorum == 1 and person in need.people for need in self.needs)
        return is_enough and not self.votes

    def recount(self, stand_ins, now):
        """Follow any change. `stand_ins` has the stand-in of each person who is away."""
        if self.status != "pending" or self.is_overdue(now):
            return
        may_lend = all(need.source.stand_ins for need in self.needs if need.is_ruled)
        editor = self.edit and self.edit.by
        self.lent = {
            (person, absent)
            for absent, person in stand_ins.items()
            if may_lend
            and absent in self.own
            and person not in (*self.own, self.ask.requested_by)
            and (absent not in self.votes or person == editor)
        }
        self.votes = [person for person in self.votes if person in self.approvers]
        if editor not in self.approvers:
            self.edit = None
        if self.edit is None and self.votes:
            self._approve_if_met()

    def _approve_if_met(self):
        """Tries every way to seat the voters, where Sayso picks one."""

        def seats_of(voter):
            return sorted(absent for person, absent in self.lent if person == voter) or [voter]

        for seats in product(*map(seats_of, self.votes)):
            if all(need.is_met_by(seats) for need in self.needs):
                self.seats = seats
                self.end("approved", self.votes)
                return
