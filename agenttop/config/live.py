"""Settings of the live window and its alerts."""

from enum import StrEnum
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from agenttop.config.section import NonNegative, Positive, PositiveInt, Section, Share

# A year. Longer, and above all infinite, cannot be counted in nanoseconds.
Seconds = Annotated[float, Meta(gt=0, le=31_536_000)]


class LiveSettings(Section, frozen=True):
    window_seconds: Seconds = 900
    max_spans: PositiveInt = 200_000
    max_mb: Positive = 512
    # Processes that analyse what a receiver takes in; 0 for none. By default one for each core, up to four.
    workers: Annotated[int, Meta(ge=0, le=64)] | None = None
    # Names the environment variable that holds the receiver's bearer token.
    token_env: str | None = None


class Verdict(StrEnum):
    """What a harness is told to do with a run. Each outranks those before it."""

    CONTINUE = "continue"
    HALT_AND_REPLAN = "halt_and_replan"
    HALT = "halt"


class RuleName(StrEnum):
    LOOP = "loop"
    BUDGET = "budget"
    TOOL_ERRORS = "tool_errors"
    MODEL_ERRORS = "model_errors"
    STALLED = "stalled"
    UNAPPROVED_TOOL = "unapproved_tool"
    RUNAWAY = "runaway"
    # A person halted a run in `top`, or lifted a halt.
    MANUAL = "manual"


class RuleSettings(Section, frozen=True):
    enabled: bool = True
    verdict: Verdict = Verdict.HALT


class BudgetRuleSettings(RuleSettings, frozen=True):
    run_usd: NonNegative | None = None
    run_tokens: PositiveInt | None = None
    fleet_usd: NonNegative | None = None
    fleet_tokens: PositiveInt | None = None


class ErrorRuleSettings(RuleSettings, frozen=True):
    verdict: Verdict = Verdict.CONTINUE
    rate: Share = 0.25
    min_failures: PositiveInt = 5
    recent_calls: Annotated[int, Meta(gt=0, le=100_000)] = 50

    def __post_init__(self) -> None:
        if self.min_failures > self.recent_calls:
            raise ValueError("`min_failures` cannot be larger than `recent_calls`")


class StallRuleSettings(RuleSettings, frozen=True):
    verdict: Verdict = Verdict.CONTINUE
    after_seconds: Seconds = 300


class RunawayRuleSettings(RuleSettings, frozen=True):
    verdict: Verdict = Verdict.CONTINUE
    # A run is a runaway at this multiple of what 95% of its agent's runs stay within.
    factor: Annotated[float, Meta(ge=1, le=1e6)] = 3
    # With fewer finished runs, nothing is known to be usual.
    min_runs: Annotated[int, Meta(gt=0, le=200)] = 20
    # A run within these is never a runaway, however small the others are.
    min_steps: Annotated[int, Meta(ge=0)] = 20
    min_usd: NonNegative = 0.1


class ToolRuleSettings(RuleSettings, frozen=True):
    # Glob patterns. With no list at all, every tool is approved.
    allow: tuple[str, ...] | None = None


class ActionSettings(Section, frozen=True):
    """A webhook's URL is a secret: it is never printed."""

    webhook: str | None = None
    webhook_env: str | None = None
    command: tuple[str, ...] | None = None
    # By default, Slack's form goes to Slack and plain JSON elsewhere.
    format: Literal["json", "slack"] | None = None
    rules: tuple[RuleName, ...] = tuple(RuleName)
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10
    retries: Annotated[int, Meta(ge=0, le=20)] = 2

    def __post_init__(self) -> None:
        if sum(target is not None for target in (self.webhook, self.webhook_env, self.command)) != 1:
            raise ValueError("an action needs exactly one of `webhook`, `webhook_env` and `command`")
        if self.command is not None and not (self.command and self.command[0]):
            raise ValueError("a command needs a program to run")
        if self.webhook is not None and not _is_web_url(self.webhook):
            raise ValueError("a webhook must be an http:// or https:// URL")


class AlertSettings(Section, frozen=True):
    # Rules fire and are logged, but no action runs and no rule halts a run.
    dry_run: bool = False
    loop: RuleSettings = RuleSettings()
    budget: BudgetRuleSettings = BudgetRuleSettings()
    tool_errors: ErrorRuleSettings = ErrorRuleSettings()
    model_errors: ErrorRuleSettings = ErrorRuleSettings()
    stalled: StallRuleSettings = StallRuleSettings()
    unapproved_tool: ToolRuleSettings = ToolRuleSettings()
    runaway: RunawayRuleSettings = RunawayRuleSettings()
    actions: tuple[ActionSettings, ...] = ()

    def of(self, rule: RuleName) -> RuleSettings:
        settings: RuleSettings = getattr(self, rule)
        return settings


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
