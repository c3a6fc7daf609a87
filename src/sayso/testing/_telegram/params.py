"""Request parameters, from a query string or a JSON, form or multipart body."""

import json
import re
from dataclasses import dataclass, field
from email import policy
from email.parser import BytesParser
from typing import Any
from urllib.parse import parse_qsl

from .errors import bad_request


@dataclass(frozen=True)
class Upload:
    filename: str
    mime_type: str
    content: bytes = field(repr=False)


class Params:
    """Telegram reads every top-level value as a string, so a JSON null means the word "null"."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def string(self, name: str) -> str:
        value = self._values.get(name, "")
        if isinstance(value, Upload):
            return ""
        return require_utf8(value if isinstance(value, str) else json.dumps(value))

    def integer(self, name: str, default: int = 0) -> int:
        text = self.string(name)
        if not text:
            return default
        digits = re.match(r"-?[0-9]{1,19}", text)
        return int(digits[0]) if digits else 0

    def flag(self, name: str) -> bool:
        return self.string(name).strip().lower() in ("true", "yes", "1")

    def decoded(self, name: str) -> Any:
        try:
            return json.loads(self.string(name))
        except ValueError:
            raise bad_request(f"can't parse {name.replace('_', ' ')} JSON object") from None

    def mapping(self, name: str) -> dict[str, Any]:
        if not self.string(name):
            return {}
        value = self.decoded(name)
        if not isinstance(value, dict):
            raise bad_request(f"object expected as {name.replace('_', ' ')}")
        return value

    def upload(self, name: str) -> Upload | None:
        value = self._values.get(self.string(name).removeprefix("attach://") or name)
        return value if isinstance(value, Upload) else None


def require_utf8(text: str) -> str:
    if re.search(r"[\ud800-\udfff]", text):
        raise bad_request("strings must be encoded in UTF-8")
    return text


def boolean_field(fields: dict[str, Any], name: str) -> bool:
    value = fields.get(name, False)
    if not isinstance(value, bool):
        raise bad_request(f'field "{name}" must be of type Boolean')
    return value


def decode_request(query: str, content_type: str, body: bytes) -> dict[str, Any]:
    values = _decode_form(query)
    media_type = content_type.partition(";")[0].strip().lower()
    if body and media_type == "application/json":
        values |= _decode_json(body)
    elif media_type == "application/x-www-form-urlencoded":
        values |= _decode_form(_lossless(body))
    elif media_type == "multipart/form-data":
        values |= _decode_multipart(content_type, body)
    return values


def _lossless(raw: bytes) -> str:
    # Bad bytes survive as surrogates, to be refused when a method reads them.
    return raw.decode(errors="surrogateescape")


def _decode_form(text: str) -> dict[str, Any]:
    return dict(parse_qsl(text, keep_blank_values=True, errors="surrogateescape"))


def _decode_json(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(_lossless(body))
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise bad_request("can't parse the request body as a JSON object")
    return values


def _decode_multipart(content_type: str, body: bytes) -> dict[str, Any]:
    header = f"Content-Type: {content_type}\r\n\r\n".encode("latin-1")
    form = BytesParser(policy=policy.HTTP).parsebytes(header + body)
    if form.defects:
        raise bad_request("can't parse the multipart request body")
    values: dict[str, Any] = {}
    for part in form.iter_parts():
        name = part.get_param("name", header="content-disposition")
        content = part.get_payload(decode=True)
        if not isinstance(name, str) or not isinstance(content, bytes):
            raise bad_request("can't parse the multipart request body")
        filename = part.get_filename()
        values[name] = (
            Upload(filename, part.get_content_type(), content) if filename else _lossless(content)
        )
    return values
