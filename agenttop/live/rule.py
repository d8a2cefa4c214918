"""What the rules of one run and those of the whole fleet share."""

from collections.abc import Hashable

from agenttop.config.live import RuleName
from agenttop.model.total import Total
from agenttop.model.units import count, dollars


class Rule:
    name: RuleName

    def begins(self, episodes: set[Hashable], episode: Hashable) -> bool:
        """True once for each episode of a run, which is why a halt that was lifted stays lifted."""
        known = (self.name, episode) in episodes
        episodes.add((self.name, episode))
        return not known


def describe_excess(usd: Total, most_usd: float | None, tokens: Total, most_tokens: int | None) -> str | None:
    """A total that lacks a part is a lower bound, so one that is over its ceiling is over it for certain."""
    if most_usd is not None and usd.known > most_usd:
        spent = "just" if dollars(usd.known) == dollars(most_usd) else f"{dollars(usd)},"
        return f"has spent {spent} over its budget of {dollars(most_usd)}"
    if most_tokens is not None and tokens.known > most_tokens:
        used = "just" if count(tokens.known) == count(most_tokens) else f"{count(tokens)},"
        return f"has used {used} over its budget of {count(most_tokens)} tokens"
    return None
