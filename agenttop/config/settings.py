"""The whole config file."""

from agenttop.config.analysis import LoopSettings, OutcomeSettings, Price, RedactSettings, SpanRule
from agenttop.config.app import AppSettings
from agenttop.config.limits import Limits
from agenttop.config.live import AlertSettings, LiveSettings
from agenttop.config.section import Section
from agenttop.config.sources import SourceSettings
from agenttop.config.store import StoreSettings


class Settings(Section, frozen=True):
    default_source: str | None = None
    sources: dict[str, SourceSettings] = {}
    correct_skew: bool = True
    prices: dict[str, Price] = {}
    rules: tuple[SpanRule, ...] = ()
    loop: LoopSettings = LoopSettings()
    outcome: OutcomeSettings = OutcomeSettings()
    redact: RedactSettings = RedactSettings()
    store: StoreSettings = StoreSettings()
    app: AppSettings = AppSettings()
    limits: Limits = Limits()
    live: LiveSettings = LiveSettings()
    alerts: AlertSettings = AlertSettings()

    def __post_init__(self) -> None:
        if self.default_source is not None and self.default_source not in self.sources:
            raise ValueError(f"`default_source` must name one of the [sources.NAME] tables: {self.source_names}")

    @property
    def source_names(self) -> str:
        return ", ".join(self.sources) or "there are none"
