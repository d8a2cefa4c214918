"""Names everything beside its spans that decides what a summary says."""

from zlib import crc32

import msgspec

from agenttop.analysis.cost.price_list import price_fingerprint
from agenttop.config.settings import Settings
from agenttop.runs.summary import ANALYSIS_VERSION


def analysis_edition(settings: Settings) -> str:
    rules = (settings.rules, settings.loop, settings.outcome, settings.correct_skew, settings.store.redact)
    return f"{ANALYSIS_VERSION}-{price_fingerprint(settings.prices)}-{crc32(msgspec.json.encode(rules)):08x}"
