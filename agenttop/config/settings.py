"""The whole config file."""

from agenttop.config.analysis import LoopSettings, OutcomeSettings, Price, SpanRule
from agenttop.config.limits import Limits
from agenttop.config.live import AlertSettings, LiveSettings
from agenttop.config.section import Section
from agenttop.config.sources import SourceSettings


class Settings(Section, frozen=True):
    default_source: str | None = None
    sources: dict[str, SourceSettings] = {}
    correct_skew: bool = True
    prices: dict[str, Price] = {}
    rules: tuple[SpanRule, ...] = ()
    loop: LoopSettings = LoopSettings()
    outcome: OutcomeSettings = OutcomeSettings()
    limits: Limits = Limits()
    live: LiveSettings = LiveSettings()
    alerts: AlertSettings = AlertSettings()
