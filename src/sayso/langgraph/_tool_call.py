"""One call of a LangChain tool, as a gate sees it."""

import base64
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields
from langgraph.errors import GraphInterrupt
from pydantic import BaseModel, ValidationError

from sayso._client.gate.injected import is_injected_type
from sayso._client.gate.invocation import Invocation, Parameters
from sayso._client.modes import Mode
from sayso._domain import jsondata, pytypes
from sayso._domain.calls import Call, Outcome
from sayso._domain.errors import ConfigurationError
from sayso.langgraph._steps import Execution

# Leaves room for the encoding in an HTTP body.
_MAX_RESULT_BYTES = 700 * 1024


def argument_names(tool: BaseTool) -> list[str]:
    return [
        *tool.args,
        *(name for name in get_fields(tool.get_input_schema()) if name not in tool.args),
    ]


def parameters_of(tool: BaseTool, hide: Collection[str]) -> Parameters:
    hidden = {*hide, *tool._injected_args_keys}
    if isinstance(tool.args_schema, dict):
        return Parameters({}, hidden, (), described=tool.args_schema)
    hidden |= set(argument_names(tool)) - set(tool.args)
    model = tool.get_input_schema()
    fields = model.model_fields if issubclass(model, BaseModel) else {}
    hidden |= {name for name, field in fields.items() if is_injected_type(field.annotation)}
    return Parameters.of({name: Annotated[f.annotation, f] for name, f in fields.items()}, hidden)


class ToolCall(Invocation):
    def __init__(
        self,
        tool: BaseTool,
        parameters: Parameters,
        mode: Mode,
        execution: Execution,
        tool_input: Any,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> None:
        self._tool, self._mode, self._serde = tool, mode, execution.checkpointer.serde
        self._args, self._kwargs = args, kwargs
        self.id: str | None = kwargs.get("tool_call_id")
        given = tool_input if isinstance(tool_input, dict) else {next(iter(tool.args)): tool_input}
        # People see the defaults too. A JSON Schema's are only remarks, and are not sent.
        defaults = {
            name: part["default"]
            for name, part in tool.args.items()
            if "default" in part and name not in given and name in parameters.types
            if name not in parameters.with_secrets
        }
        super().__init__(parameters, given | defaults)

    def complaint(self) -> Any:
        """Arguments that the tool would refuse are not worth a person's time."""
        try:
            self._tool._parse_input(dict(self.values), self.id)
        except ValidationError as error:
            handler = self._tool.handle_validation_error
            if not handler:
                raise
            text = handler(error) if callable(handler) else handler
            return self.message(str(pytypes.refusal(error)) if text is True else text, "error")
        return None

    def check(self, approved: Mapping[str, Any]) -> None:
        try:
            self._tool._parse_input(self.values | dict(approved), self.id)
        except ValidationError as error:
            raise pytypes.refusal(error) from None

    async def run(self, approved: Mapping[str, Any]) -> Any:
        run = self._tool.arun if self._mode.is_async else self._tool.run
        try:
            result = run(self.values | dict(approved), *self._args, **self._kwargs)
            return await result if self._mode.is_async else result
        except GraphInterrupt:
            raise ConfigurationError(
                f"{self._tool.name} called interrupt(), but a gated tool runs only once and cannot "
                "be resumed. Use ask_human() in it."
            ) from None

    def message(self, text: str, status: Literal["success", "error"]) -> Any:
        if self.id is None:
            return text
        return ToolMessage(text, tool_call_id=self.id, name=self._tool.name, status=status)

    def pack(self, result: Any) -> Outcome:
        """As the checkpointer would, so that a `Command` or an artifact comes back whole."""
        try:
            kind, data = self._serde.dumps_typed(result)
        except TypeError:
            raise jsondata.NotStorable("is nothing that the checkpointer can save") from None
        if len(data) > _MAX_RESULT_BYTES:
            raise jsondata.NotStorable(f"is larger than {_MAX_RESULT_BYTES // 1024} KB")
        return Outcome(packed=[kind, base64.b64encode(data).decode()])

    def unpack(self, call: Call) -> Any:
        if call.packed is None:
            said = call.error if call.result is None else str(call.result)
            return self.message(said or f"{call.action} has run.", "success")
        result = self._serde.loads_typed((call.packed[0], base64.b64decode(call.packed[1])))
        if isinstance(result, ToolMessage) and self.id is not None:
            result.tool_call_id = self.id  # with a key, it may be another call's
        return result
