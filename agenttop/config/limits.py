"""Ceilings on input, set well above real use."""

from agenttop.config.section import Positive, PositiveInt, Section


class Limits(Section, frozen=True):
    file_mb: Positive = 4096
    decompressed_mb: Positive = 4096
    request_mb: Positive = 64
    nesting: PositiveInt = 100
