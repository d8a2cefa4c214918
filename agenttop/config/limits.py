"""Ceilings on input, set well above real use."""

from typing import Annotated

from msgspec import Meta

from agenttop.config.section import Positive, Section

MB = 1_000_000


class Limits(Section, frozen=True):
    file_mb: Positive = 4096
    decompressed_mb: Positive = 4096
    # Decompressed size over compressed size. Real traces stay far below this; bombs are at 1,000 and above.
    expansion: Positive = 800
    # One line or document. It is held in memory whole, which a file of many records never is.
    record_mb: Positive = 1536
    request_mb: Positive = 64
    # The JSON parser's own stack runs out a little above this ceiling.
    nesting: Annotated[int, Meta(gt=0, le=200)] = 100
