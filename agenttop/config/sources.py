"""Named backends."""

from agenttop.config.section import Section


class SourceSettings(Section, frozen=True):
    jaeger: str | None = None
    tempo: str | None = None
