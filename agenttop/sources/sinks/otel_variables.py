"""The variables by which OpenTelemetry's own exporters are set up."""

import os
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from agenttop.config.sources import HEADER_NAME, Address
from agenttop.model.errors import InputError


def headers_for(endpoint: str, warn: Callable[[str], None]) -> dict[str, str]:
    """Headers that were exported beside another endpoint hold that server's key, and are not sent to this one."""
    variable, listed = _setting("HEADERS")
    endpoint_variable, their_endpoint = _setting("ENDPOINT")
    if listed and their_endpoint and _host(their_endpoint) != _host(endpoint):
        warn(f"{variable} is not sent, since {endpoint_variable} names another host; unset that to send it")
        return {}
    headers = {}
    for pair in filter(str.strip, listed.split(",")):
        name, equals, value = (unquote(part.strip()) for part in pair.partition("="))
        if not (equals and HEADER_NAME.fullmatch(name)):
            # The SDK's own parser would log the pair, secret included.
            raise InputError(
                f"{variable} must be NAME=VALUE pairs with commas between; write a comma in a value as %2C"
            )
        headers[name] = value
    return headers


def compression_wanted() -> bool:
    return _setting("COMPRESSION")[1].lower() != "none"


def _setting(name: str) -> tuple[str, str]:
    """The variable for traces, if it is set, else the one for all signals, with its value."""
    variable = f"OTEL_EXPORTER_OTLP_TRACES_{name}"
    if not os.environ.get(variable, "").strip():
        variable = f"OTEL_EXPORTER_OTLP_{name}"
    return variable, os.environ.get(variable, "").strip()


def _host(url: str) -> str | None:
    with suppress(ValueError):
        return Address.parse(url).host
    return None
