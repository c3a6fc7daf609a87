"""`needs_approval`: a gate that looks like the function behind it."""

from collections.abc import Callable, Mapping
from typing import Any

from sayso._client.core import Core
from sayso._client.gate.function import Function
from sayso._client.gate.gate import Gate, Passage, Refused, Undecided
from sayso._client.gate.options import Options
from sayso._client.modes import AWAITING, BLOCKING, Mode, finish
from sayso._domain.calls import Pending
from sayso._domain.errors import ConfigurationError
from sayso._domain.jsondata import fingerprint
from sayso._domain.question import as_json


def decorator(core: Core, given: Mapping[str, Any]) -> Callable[[Any], Any]:
    options = Options(given)
    if options.defer:
        options.without_waiting()

    def decorate(target: Any) -> Any:
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        return _wrap(core, options, Function(target, options.hide))

    return decorate


def _wrap(core: Core, options: Options, function: Function) -> Any:
    options.check_names(function.name, function.names, takes_more=function.extras is not None)
    known_as = _identity(function, options)
    gate = Gate(core, options, function.name, known_as)
    if options.defer:
        if function.name == "<lambda>" and not isinstance(options.given.get("action"), str):
            raise ConfigurationError("A deferred lambda needs a name. Give it one with action=.")
        core.deferred.register(known_as, function)

    async def call(mode: Mode, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        invocation = function.bind(args, kwargs)
        result = await Passage(
            gate=gate,
            mode=mode,
            invocation=invocation,
            waits=not options.defer,
            before_deferring=invocation.check_storable if options.defer else None,
        ).through()
        if isinstance(result, Undecided):
            return Pending(result.call.id, result.call.action)
        if isinstance(result, Refused) and not options.explains_refusal:
            raise result.error
        return str(result.error) if isinstance(result, Refused) else result

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await call(AWAITING, args, kwargs)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return finish(call(BLOCKING, args, kwargs))

    return function.disguise(awaited if function.is_async else blocking)


def _identity(function: Function, options: Options) -> str:
    """What a stored call knows its function by. An approval never carries over to another.

    No module is in it: a script is `__main__` when it is run, and has its name when it is imported.
    """
    terms = {
        name: value
        for name in ("action", "question", "to", "quorum")
        if (value := options.given.get(name)) is not None and not callable(value)
    }
    whole = [function.name, function.owner, as_json(terms, "An option")]
    return f"{function.name[:100]}:{fingerprint(whole)}"
