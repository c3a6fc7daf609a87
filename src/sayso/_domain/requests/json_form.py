"""Plain JSON: a submission as the options that would make it again, and a request as shown."""

from collections.abc import Mapping
from typing import Any

from sayso._domain import jsondata
from sayso._domain.errors import InvalidQuestion
from sayso._domain.people import Person
from sayso._domain.requests.request import Request
from sayso._domain.requests.submission import RequestOptions, Submission, build_submission

# The options that make a question the kind that it is.
SHAPE = ("options", "schema", "action", "args", "editable", "allow", "args_schema")


def request_data(request: Request) -> dict[str, Any]:
    """The request's fields but `source`, and the properties that the Python objects have.

    Its values are still to be encoded: they include dataclasses and dates.
    """
    data = {"id": request.id, "status": request.status} | vars(request)
    del data["source"]
    if (decision := request.decision) is not None:
        data["decision"] = vars(decision) | {"approved": decision.approved}
    data["reachable"] = request.reachable
    return data


def options_of(submission: Submission) -> dict[str, Any]:
    stored = jsondata.dump(submission)
    stored |= stored["question"] | {"args_schema": None}
    options = {name: stored[name] for name in RequestOptions.__annotations__}
    if submission.question.kind == "review":
        options |= {"args_schema": options["schema"], "schema": None}
    links = submission.question.links
    options["links"] = dict(links) if len(dict(links)) == len(links) else [url for _, url in links]
    return {
        name: value
        for name, value in options.items()
        if name not in SHAPE or value not in (None, [])
    }


def submission_from(body: Mapping[str, Any]) -> Submission:
    """`body` has the question and its options, as JSON."""
    options = read_options(body)
    return build_submission(options.pop("question", None), options)


def read_options(data: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no Python types, so a schema and a person are objects."""
    options = dict(data)
    if options.get("schema") is not None and not isinstance(options["schema"], dict):
        raise InvalidQuestion("schema must be a JSON Schema object.")
    if (described := options.get("args_schema")) is not None and not (
        isinstance(described, dict) and isinstance(options.get("args"), dict | None)
    ):
        raise InvalidQuestion("args must be an object, and args_schema its JSON Schema.")
    for name in ("to", "escalate_to"):
        if isinstance(people := options.get(name), list | dict):
            options[name] = [
                _person(one) for one in ([people] if isinstance(people, dict) else people)
            ]
    return options


def _person(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if not value.keys() <= {"id", "email", "name"}:
        raise InvalidQuestion("A person has an id, an email and a name, and nothing else.")
    return Person(**value)
