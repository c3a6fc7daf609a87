"""The quick ways to copy and encode a record give what the plain ways do."""

import dataclasses
import json
from datetime import UTC, datetime
from functools import cached_property

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso._domain import jsondata, records
from sayso._domain.people import Person
from sayso._domain.requests.answers import Answer
from sayso._domain.requests.decision import Decision, StandIn
from sayso._domain.requests.request import Need, ProposedEdit, Request
from sayso._domain.requests.submission import build_submission

NOW = datetime(2026, 1, 2, 3, 4, 5, 6, UTC)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


def request_with(value):
    question = build_submission("Pay?", {"action": "pay", "args": {"what": value}}).question
    ending = {"value": value, "by": ("ana",), "stand_ins": (StandIn("ana", "ben"),)}
    return Request(
        **vars(question),
        id="req_1",
        agent="shop",
        status="answered",
        revision=1,
        created_at=NOW,
        decision=Decision(request_id="req_1", status="answered", decided_at=NOW, **ending),
        needs=(Need(asked=(("ana", ""),), quorum=1, escalate_to=(Person(id="cy"),)),),
    )


@given(values)
def test_a_record_is_encoded_as_its_dump_is(value):
    request = request_with(value)
    assert jsondata.encode(request) == json.dumps(jsondata.dump(request), separators=(",", ":"))


def test_only_a_records_fields_are_encoded():
    @dataclasses.dataclass
    class Login:
        name: str

        @cached_property
        def password(self):
            return "hidden"

    login = Login("ana")
    assert login.password
    assert jsondata.encode([login]) == '[{"name":"ana"}]'
    with pytest.raises(TypeError, match="object"):
        jsondata.encode([object()])


@given(values)
def test_a_copy_is_that_of_the_standard_library_and_leaves_the_original(value):
    request = request_with(1)
    copy = records.replace(request, details=value, revision=2)
    assert copy == dataclasses.replace(request, details=value, revision=2)
    assert request == request_with(1)


def test_a_copy_refuses_an_unknown_field():
    with pytest.raises(TypeError, match="'revison'"):
        records.replace(request_with(1), revison=2)


@pytest.mark.parametrize("kind", [Request, Answer, Need, ProposedEdit])
def test_the_records_that_are_copied_quickly_work_nothing_out_for_themselves(kind):
    assert not hasattr(kind, "__post_init__")
    assert not any(isinstance(getattr(kind, name), cached_property) for name in dir(kind))
