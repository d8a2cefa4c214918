"""Settings of the live window and its alerts."""

from agenttop.config.section import Positive, Section


class LiveSettings(Section, frozen=True):
    window_seconds: Positive = 900


class AlertSettings(Section, frozen=True):
    dry_run: bool = False
