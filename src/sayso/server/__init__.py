"""Sayso's HTTP API, as an ASGI application to run or to mount in your own."""

from importlib.util import find_spec

if _missing := [
    one for one in ("fastapi", "jinja2", "prometheus_client", "uvicorn") if not find_spec(one)
]:
    raise ModuleNotFoundError(
        "Sayso's HTTP server needs the `server` extra. In Sayso's checkout: "
        "pip install '.[server]'",
        name=_missing[0],
    )

from sayso.server._app import create_app

__all__ = ["create_app"]
