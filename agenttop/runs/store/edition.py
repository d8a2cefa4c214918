"""Names everything beside its spans that decides what a summary says."""

from importlib.metadata import version
from zlib import crc32

import msgspec

from agenttop.config.settings import Settings
from agenttop.runs.summary import ANALYSIS_VERSION


def analysis_edition(settings: Settings) -> str:
    inputs = (version("genai-prices"), settings.prices, settings.rules, settings.loop, settings.outcome)
    return f"{ANALYSIS_VERSION}-{crc32(msgspec.json.encode((*inputs, settings.correct_skew))):08x}"
