"""The `[store]` table."""

from agenttop.config.section import Positive, Section


class StoreSettings(Section, frozen=True):
    # Stands for --store. With none, nothing is written to disk.
    path: str | None = None
    # Counted from when a run was stored, so that an old incident can still be ingested and studied.
    max_days: Positive = 30
    max_mb: Positive = 10_000
    redact: bool = False
