"""What each operation has to do, in memory and with no crashes. It imports nothing from Sayso.

A method has the name and the arguments of one in `service.py`, and raises `Refused` if that must.
"""

from contextlib import contextmanager
from dataclasses import dataclass, replace

from tests.simulation.inputs import GROUPS, Edit, Terms
from tests.simulation.model_request import Call, Need, Refused, Request, offers_standing, require

LEASE_SECONDS = 10


@dataclass
class Grant:
    """It is known by the request that it was given with."""

    request: str
    by: str
    terms: Terms
    ends_at: float
    status: str = "active"
    used: int = 0
    spent: int = 0

    def status_at(self, now):
        return "expired" if self.status == "active" and now >= self.ends_at else self.status


class Model:
    def __init__(self, clock):
        self._clock = clock
        self.requests: dict[str, Request] = {}
        self.grants: dict[str, Grant] = {}
        self.groups = {name: set(members) for name, members in GROUPS.items()}
        self.absences: dict[str, tuple[str, float]] = {}
        self.rules = ()
        self.paused = set()  # None stands for every agent
        self._keys = {}
        self._spent = set()  # the tokens of attempts that have been reported on

    @property
    def now(self):
        return self._clock.now

    # Who is asked

    def _places(self, names, but=None):
        return {
            (one, name) for name in names for one in self.groups.get(name, [name]) if one != but
        }

    def _need(self, source, ask):
        """Of the agent's own options, or of a rule, under which the agent can raise the quorum."""
        first = Need(source, self._places(source.to, ask.requested_by), 0, None)
        wanted = (source.quorum, ask.quorum)
        first.quorum = max(max(len(first.people), 1) if one == "all" else one for one in wanted)
        later = {person for person, _ in self._places(source.escalate_to, ask.requested_by)}
        require(len(first.people | later) >= first.quorum, "too few people")
        if first.is_ruled and "all" in wanted:
            but = ask.requested_by if source.quorum == "all" else None
            require(all(self._places([name], but) for name in source.to), "a name has nobody")
        first.escalate_at = source.escalate_after and self.now + source.escalate_after
        return first

    def _need_if_possible(self, source, ask):
        try:
            return self._need(source, ask)
        except Refused:
            return None

    def _rule_for(self, action, amount):
        found = [r for r in self.rules if r.action == action and r.least <= amount <= r.most]
        return min(found, key=lambda rule: ("deny", "ask", "allow").index(rule.then), default=None)

    def _restriction(self, request):
        """An allow counts only for a new request."""
        rule = self._rule_for(request.ask.action, request.amount)
        return rule if rule and rule.then != "allow" else None

    def stand_ins(self):
        return {absent: who for absent, (who, until) in self.absences.items() if self.now < until}

    def recount(self, request):
        request.recount(self.stand_ins(), self.now)

    def _open(self):
        return [request for request in self.requests.values() if request.status == "pending"]

    @contextmanager
    def _changing(self, id):
        """The request as of this moment. A refusal leaves it as it was."""
        request = self.requests[id].copy()
        if request.is_overdue(self.now):
            request.end("expired")
        self.recount(request)
        yield request
        self.recount(request)
        self.requests[id] = request

    # Agents

    def ask(self, id, ask):
        """Returns the id of the request that the agent has to be given."""
        if earlier := self._keys.get((ask.agent, ask.key or id)):
            require(self.requests[earlier].ask == ask, "the key has other content")
            return earlier
        request = Request(id, ask, ask.amount, ask.is_risky, Call() if ask.kind == "call" else None)
        rule = self._rule_for(ask.action, ask.amount)
        if rule and rule.then != "ask":
            request.end("approved" if rule.then == "allow" else "rejected")
        elif ask.is_spared and not rule:
            request.end("approved", ["auto_approve"])
        else:
            request.deadline = ask.expires_in and self.now + ask.expires_in
            request.add(self._need(rule or ask, ask), self.now)
            request.offers_standing = offers_standing(ask, rule)
            request.is_risky |= bool(rule and rule.is_risky)
            self._cover(request)
            self.recount(request)
        self.requests[id], self._keys[ask.agent, ask.key or id] = request, id
        return id

    def cancel(self, id, agent):
        with self._changing(id) as request:
            require(request.ask.agent == agent, "it is another agent's")
            require(request.status in ("pending", "cancelled"), "it has ended")
            if request.status == "pending":
                request.end("cancelled")

    def check_edit(self, id, revision, edit, amount):
        """`amount` is what the agent's validator made of the edit, or None if it refused it."""
        with self._changing(id) as request:
            if (request.revision, request.edit) != (revision, edit):
                return
            request.edit = None
            if amount in (None, request.amount):
                return
            try:
                self._revise(request, amount, edit.by)
            except Refused:
                return
            if amount == edit.amount and (edit.is_confirmed or not request.is_risky):
                request.votes.append(edit.by)

    # People

    def answer(self, reply):
        with self._changing(reply.request) as request:
            require(request.status == "pending", "it has ended")
            require(reply.revision == request.revision, "they saw another revision")
            is_veto = (reply.by, reply.verb) == ("operator", "reject")
            require(is_veto or reply.by in request.approvers, "they are not asked")
            if reply.verb == "approve":
                self._approve(request, reply)
            else:
                request.value = reply.value
                request.end("rejected" if reply.verb == "reject" else "answered", [reply.by])

    def _approve(self, request, reply):
        was_marked = request.is_risky and not request.is_risk_new
        is_confirmed = reply.is_confirmed or (was_marked and reply.card is None)
        require(is_confirmed or not request.is_risky, "a high risk has to be confirmed")
        if reply.amount not in (None, request.amount):
            require(reply.terms is None, "an edit takes no standing approval")
            if request.call:
                request.edit = Edit(reply.by, reply.amount, is_confirmed, reply.card is not None)
                return
            self._revise(request, reply.amount, reply.by)
            if request.is_risky and not is_confirmed:
                return
        require(not request.edit or request.edit.by != reply.by, "their edit is being checked")
        if reply.terms:
            is_alone = request.could_approve_alone(reply.by) and not request.edit
            require(request.offers_standing and is_alone, "no standing approval is offered")
            require(self._has_right(reply.by, request), "they could not give one on a new call")
            ends_at = self.now + reply.terms.expires_in
            self.grants[request.id] = Grant(request.id, reply.by, reply.terms, ends_at)
        if reply.by not in request.votes:
            request.votes.append(reply.by)

    def _revise(self, request, amount, editor):
        if rule := self._restriction(replace(request, amount=amount)):
            require(rule.then == "ask", "a rule denies the edit")
            require(rule.stand_ins or editor in request.own, "the rule takes no stand-in")
            if not request.has_need_of(rule):
                request.add(self._need(rule, request.ask), self.now)
            request.tighten(rule)
        request.amount, request.votes, request.is_risk_new = amount, [], False
        request.revision += 1

    # Standing approvals

    def _has_right(self, person, first):
        """Whether they could give a standing approval, if that request were made anew."""
        rule = self._restriction(first)
        if (rule and rule.then == "deny") or not offers_standing(first.ask, rule):
            return False
        need = self._need_if_possible(rule or first.ask, first.ask)
        return need is not None and need.quorum == 1 and person in need.people

    def _cover(self, request):
        if not request.offers_standing or self._is_paused(request):
            return
        for grant in self.grants.values():
            if grant.status_at(self.now) == "active" and self._fits(grant, request):
                grant.used += 1
                grant.spent += request.amount if grant.terms.total else 0
                if grant.used == grant.terms.uses or grant.spent == grant.terms.total:
                    grant.status = "used_up"
                request.covered_by, request.seats = grant.request, (grant.by,)
                request.end("approved", [grant.by])
                return

    def _fits(self, grant, request):
        first, terms, ask = self.requests[grant.request], grant.terms, request.ask
        return (
            (ask.agent, ask.action, ask.kind) == (first.ask.agent, first.ask.action, first.ask.kind)
            and first.ask.requested_by in (None, ask.requested_by)
            and request.could_approve_alone(grant.by)
            and (terms.any_order or ask.order == first.ask.order)
            and (terms.up_to or terms.total or ask.amount == first.amount)
            and (not terms.up_to or ask.amount <= terms.up_to)
            and (not terms.total or grant.spent + ask.amount <= terms.total)
        )

    def _unused_under(self, grant):
        covered = [one for one in self.requests.values() if one.covered_by == grant.request]
        return [request for request in covered if request.is_unused_approval]

    def _end_grant(self, grant, status):
        grant.status = status
        for request in self._unused_under(grant):
            request.end("cancelled")

    def _end_lost_rights(self, giver=None):
        for grant in (one for one in self.grants.values() if giver in (None, one.by)):
            matters = self.now < grant.ends_at or self._unused_under(grant)
            is_live = matters and grant.status in ("active", "used_up")
            if is_live and not self._has_right(grant.by, self.requests[grant.request]):
                self._end_grant(grant, "ended")

    def revoke(self, given_with, by):
        grant = self.grants[given_with]
        can_see = grant.status_at(self.now) == "active" or by in self.requests[given_with].own
        require(by == "operator" or (by == grant.by and can_see), "it is not theirs")
        if grant.status not in ("revoked", "ended"):
            self._end_grant(grant, "revoked")

    # The operator

    def apply_policy(self, rules):
        for rule in (rule for rule in rules if rule.then == "ask"):
            able = {person for person, _ in self._places((*rule.to, *rule.escalate_to))}
            require(len(able) >= (1 if rule.quorum == "all" else rule.quorum), "too few people")
        if rules == self.rules:
            return
        self.rules = rules
        for request in self._open() if rules else ():
            self._review(request)
        for request in self.requests.values():
            if request.is_unused_approval and (status := self._objection(request)):
                request.end(status)
        self._end_lost_rights()

    def _review(self, request):
        rule = self._restriction(request)
        if request.is_overdue(self.now):
            request.end("expired")
        elif rule and rule.then == "deny":
            request.end("rejected")
        elif rule:
            request.is_risk_new |= rule.is_risky and not request.is_risky
            request.tighten(rule)
            if request.has_need_of(rule):
                return
            if need := self._need_if_possible(rule, request.ask):
                request.add(need, self.now)
                self.recount(request)
            else:
                request.end("cancelled")

    def _objection(self, request):
        """The status that takes the place of an approval which today's policy does not accept."""
        if (rule := self._restriction(request)) is None:
            return None
        if rule.then == "deny":
            return "rejected"
        need = self._need_if_possible(rule, request.ask)
        voters = request.seats if rule.stand_ins else request.by
        is_met = request.has_need_of(rule) or (need and need.is_met_by(voters))
        is_offered = not request.covered_by or offers_standing(request.ask, rule)
        return None if is_met and is_offered else "cancelled"

    def join(self, person, group):
        self.groups[group].add(person)
        self._end_lost_rights()

    def leave(self, person, group):
        require(person in self.groups[group], "they are not in it")
        self.groups[group].remove(person)
        self._end_lost_rights(person)
        for request in self.requests.values():
            was_asked = (person, group) in request.places
            for holder in (request, *request.needs):
                holder.places.discard((person, group))
            if was_asked and person not in request.own and request.status == "pending":
                request.void(person)  # even if they now stand in for someone else
            if was_asked:
                self.recount(request)

    def go_away(self, person, stand_in, seconds):
        self.absences[person] = (stand_in, self.now + seconds)
        self._follow_absence(person)

    def come_back(self, person):
        self.absences.pop(person, None)
        self._follow_absence(person)

    def _follow_absence(self, person):
        for request in self._open():
            if person in request.approvers:
                self.recount(request)

    def pause(self, agent):
        self.paused.add(agent)

    def unpause(self, agent):
        require(agent is None or None not in self.paused, "all are paused")
        self.paused = self.paused - {agent} if agent else set()

    def _is_paused(self, request):
        return bool(self.paused & {None, request.ask.agent})

    # Workers

    def fire_timer(self, job):
        """Only an escalation waits for its timer. All other times also hold without one."""
        if job.kind not in ("escalate", "expire"):
            return
        reached = max(self.now, job.due_at)  # even if the clock has gone back since
        if job.kind == "expire":
            if self.requests[job.request_id].is_overdue(reached):
                self.requests[job.request_id].end("expired")
            return
        with self._changing(job.request_id) as request:
            for need in request.needs if request.status == "pending" else ():
                if need.escalate_at and need.escalate_at <= reached:
                    need.places |= self._places(need.source.escalate_to, request.ask.requested_by)
                    need.has_escalated = True
                    request.places |= need.places

    # Gated calls

    def is_leased(self, call):
        return call.lease is not None and self.now < call.lease[1]

    def _take_lease(self, id, token):
        call = self.requests[id].call
        if is_free := not self.is_leased(call) or call.lease[0] == token:
            call.lease = (token, self.now + LEASE_SECONDS)
        return is_free

    def renew_lease(self, id, token):
        call = self.requests[id].call
        if call.lease and call.lease[0] == token:
            call.lease = (token, self.now + LEASE_SECONDS)

    def claim(self, id, token):
        request, call = self.requests[id], self.requests[id].call
        if not self._take_lease(id, token):
            return
        if call.status == "running" and call.attempt != token:
            call.status = "unknown"
        elif request.is_unused_approval and not (self._is_paused(request) or token in self._spent):
            if status := self._why_not_run(request):
                request.end(status)
            else:
                call.status, call.attempt, call.starts = "running", token, call.starts + 1
        if call.status != "running":
            call.lease = None

    def _why_not_run(self, request):
        if status := self._objection(request):
            return status
        if (grant := self.grants.get(request.covered_by)) is None:
            return None
        is_good = self._has_right(grant.by, self.requests[grant.request])
        return None if is_good and grant.status not in ("revoked", "ended") else "cancelled"

    def report(self, id, token, status):
        call = self.requests[id].call
        if call.lease and call.lease[0] == token:
            call.lease = None
        self._spent.add(token)
        if call.attempt == token:
            call.status, call.attempt = None if status == "approved" else status, None

    def settle_call(self, id, is_done):
        request, call = self.requests[id], self.requests[id].call
        is_open = call.status in ("unknown", "failed") or (is_done and request.is_unused_approval)
        require(is_open, "it is not waiting for the operator")
        require(is_done or not self._why_not_run(request), "its approval no longer holds")
        call.status, call.attempt = "done" if is_done else None, None
        call.retries += not is_done

    def notice_orphan(self, id):
        """Sayso may give a running call up once its lease is over, and need not at once."""
        call = self.requests[id].call
        if call.status == "running" and not self.is_leased(call):
            call.status = "unknown"
