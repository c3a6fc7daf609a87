"""Sending all the pages of a listing as one stream of CSV or JSON Lines."""

import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, get_args

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from sayso._domain.errors import InvalidCall, SaysoError, StorageError
from sayso._domain.exports import MEDIA_TYPES, Export
from sayso.server._http import context_of
from sayso.server.api._endpoints import ApiCall

log = logging.getLogger("sayso")


class ExportCutShort(Exception):
    """It makes the ASGI server drop the connection, so that the client sees no proper end."""


async def export(call: ApiCall) -> Response:
    """One page is held at a time, and no transaction is open while the client reads."""
    route, context = call.endpoint.route, context_of(call.request)
    [kind] = get_args(route.signature.return_annotation)
    writer, first = Export(kind, call.url_fields["format"]), call.operation()
    wanted, start, limit = first.args
    if limit is not None:
        raise InvalidCall("limit is the size of a page, so it does not go with format.", "limit")

    def read(cursor: Any) -> tuple[str, str | None]:
        page = replace(first, args=[wanted, cursor]).in_database()  # each page checks the key anew
        return writer.lines(page.items), page.next

    async def chunks(text: str, cursor: str | None) -> AsyncIterator[str]:
        yield writer.header() + text
        try:
            while cursor is not None:
                if context.is_stopping(call.engine):
                    raise StorageError("The server is stopping.")
                text, cursor = await run_in_threadpool(read, cursor)
                yield text
        except Exception as error:
            yield writer.cut_short()  # for a proxy that would end the response properly
            if isinstance(error, SaysoError):
                log.warning("An export was cut short. %s", error)
            raise ExportCutShort from error

    name = f"{route.path.rpartition('/')[2]}.{writer.format}"
    headers = {
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        "content-disposition": f'attachment; filename="{name}"',
    }
    # The first page is read before the response begins, so that a refusal has its own status.
    body = chunks(*await run_in_threadpool(read, start))
    return StreamingResponse(body, headers=headers, media_type=MEDIA_TYPES[writer.format])
