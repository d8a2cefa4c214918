"""Decides which backend is meant, and with it which credentials may be sent."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.config.sources import Address, SourceSettings
from agenttop.model.errors import InputError
from agenttop.sources.backends.backend import Backend
from agenttop.sources.backends.links import TraceLink

_TOKEN_VARIABLE = "AGENTTOP_TOKEN"


class Choice(NamedTuple):
    source: SourceSettings
    # Its name in the config file, if it has one.
    label: str | None = None


def chosen_source(
    settings: Settings, jaeger: str | None = None, tempo: str | None = None, source: str | None = None
) -> Choice | None:
    """A flag, else a variable, else the config file's default, else its only source."""
    flags = _given({"--jaeger": jaeger, "--tempo": tempo, "--source": source})
    variables = {name: os.environ.get(name) for name in ("AGENTTOP_JAEGER", "AGENTTOP_TEMPO", "AGENTTOP_SOURCE")}
    if given := flags or _given(variables):
        origin, value = given
        if origin.lower().endswith("source"):
            return _named(settings, origin, value)
        return _by_url(settings, origin, value)
    only = next(iter(settings.sources)) if len(settings.sources) == 1 else None
    name = settings.default_source or only
    return None if name is None else Choice(settings.sources[name], name)


def sources_for_link(settings: Settings, link: TraceLink, usual: Choice | None) -> list[Choice]:
    """Where to look, in order. The link's own server gets no credentials unless it is a source that has some."""
    behind_grafana = [usual] if usual and link.from_grafana else []
    if link.api_url is None:
        return behind_grafana
    address = Address.parse(link.api_url)
    if usual and usual.source.address == address:
        return [usual]
    return _configured_at(settings, address) or [*behind_grafana, Choice(_source_at(link.kind, link.api_url))]


def open_backend(settings: Settings, choice: Choice) -> Backend:
    # Imported here: httpx is slow to load, and reading a file does not need it.
    from agenttop.sources.backends.jaeger import Jaeger
    from agenttop.sources.backends.tempo import Tempo

    store = Jaeger if choice.source.jaeger else Tempo
    return store(choice.source, settings.limits, choice.label)


def _given(values: dict[str, str | None]) -> tuple[str, str] | None:
    given = [(origin, value) for origin, value in values.items() if value]
    if len(given) > 1:
        raise InputError(f"{' and '.join(origin for origin, _ in given)} each name a source; keep one")
    return given[0] if given else None


def _named(settings: Settings, origin: str, name: str) -> Choice:
    if name not in settings.sources:
        raise InputError(f"{origin} must name a source in the config file: {settings.source_names}")
    return Choice(settings.sources[name], name)


def _by_url(settings: Settings, origin: str, url: str) -> Choice:
    try:
        address = Address.parse(url)
    except ValueError as error:
        raise InputError(f"{origin} {error}") from None
    kind = "jaeger" if origin.lower().endswith("jaeger") else "tempo"
    configured = [choice for choice in _configured_at(settings, address) if getattr(choice.source, kind)]
    # Sources that share an address differ in tenant or credentials, and a URL does not say which is meant.
    source, label = configured[0] if len(configured) == 1 and "@" not in url else Choice(_source_at(kind, url))
    if _variables_apply_to(url):
        if os.environ.get(_TOKEN_VARIABLE):
            source = replace(source, token_env=_TOKEN_VARIABLE, username=None, password_env=None)
        source = replace(source, tenant=os.environ.get("AGENTTOP_TENANT") or source.tenant)
    return Choice(source, label)


def _variables_apply_to(url: str) -> bool:
    """A token exported beside a URL was meant for that server, not for another that a flag names."""
    exported = [value for name in ("AGENTTOP_JAEGER", "AGENTTOP_TEMPO") if (value := os.environ.get(name))]
    return not exported or url.rstrip("/") in [value.rstrip("/") for value in exported]


def _configured_at(settings: Settings, address: Address) -> list[Choice]:
    return [Choice(source, name) for name, source in settings.sources.items() if source.address == address]


def _source_at(kind: str, url: str) -> SourceSettings:
    return SourceSettings(jaeger=url) if kind == "jaeger" else SourceSettings(tempo=url)
