"""Settings that change how a trace is understood."""

from typing import Annotated

from msgspec import Meta

from agenttop.config.section import Section, Share
from agenttop.model.vocabulary import Kind, Phase

# TOML can write `inf`, which would make nonsense of every cost.
Rate = Annotated[float, Meta(ge=0, le=1e12)]


class Price(Section, frozen=True):
    """US dollars per million tokens. Cache rates default to the input rate."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class SpanRule(Section, frozen=True):
    """Gives a kind or a phase to the spans that match every condition. Names and values are glob patterns."""

    name: str | None = None
    service: str | None = None
    attributes: dict[str, str | bool | int | float] = {}
    kind: Kind | None = None
    phase: Phase | None = None

    def __post_init__(self) -> None:
        if self.name is None and self.service is None and not self.attributes:
            raise ValueError("a rule needs `name`, `service` or `attributes` to match on")
        if self.kind is None and self.phase is None:
            raise ValueError("a rule needs a `kind` or a `phase` to assign")


class LoopSettings(Section, frozen=True):
    window: Annotated[int, Meta(ge=2)] = 10
    repeats: Annotated[int, Meta(ge=2)] = 3
    similarity: Share = 0.85
    # Equal calls that an agent may make while it polls, sleeps or backs off, before it is stuck.
    polls: Annotated[int, Meta(ge=2)] = 30
    # Glob patterns of tools that repeat by design, such as one that presses a key.
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.repeats > self.window:
            raise ValueError("`repeats` cannot be larger than `window`")


class OutcomeSettings(Section, frozen=True):
    attribute: str = "agent.outcome"
    success: tuple[str, ...] = ("success", "succeeded", "successful", "ok", "completed", "done", "passed", "true")


class RedactSettings(Section, frozen=True):
    # Glob patterns of attributes that are safe to keep as they are, such as a tenant or a region.
    keep: tuple[str, ...] = ()
    # Without a secret here, whoever can guess an id can check it against its pseudonym.
    salt: str = ""
