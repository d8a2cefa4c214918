"""A simulated day of a support service, with one fault and two things that look like its cause.

From 15:13, `search_docs` is slow for one tenant. A harmless release goes out four minutes earlier, and the research
agent has always been slow.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from random import Random

from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.demo.simulation import Behaviour, ToolBehaviour, simulate_run
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.runs.repository import Repository, TraceRepository

_MINUTE_NS = 60 * NS_PER_S
_MIDNIGHT_NS = int(datetime(2026, 11, 17, tzinfo=UTC).timestamp()) * NS_PER_S
# In minutes after midnight.
_OPENS, _RELEASE, _ONSET, _NOW = 7 * 60, 15 * 60 + 9, 15 * 60 + 13, 18 * 60
_RUNS = 1200
_SEED = 3

_TOOLS = {
    "search_docs": ToolBehaviour(600, 200, "Orders ship within two days, and may be returned for 30. ", stall_rate=0),
    "get_order": ToolBehaviour(300, text="1 parcel, shipped on Monday, due on Thursday. ", stall_rate=0),
    "get_invoice": ToolBehaviour(450, text="Team plan, 12 seats, $240.00, paid by card. ", stall_rate=0),
    "web_search": ToolBehaviour(1200, 400, "Most carriers deliver in three to five days. ", stall_rate=0),
}
_AGENTS = (
    Behaviour("support", {name: _TOOLS[name] for name in ("search_docs", "get_order")}, most_turns=2),
    Behaviour("billing", {name: _TOOLS[name] for name in ("get_invoice", "search_docs")}, 2, model="gpt-4.1-mini"),
    Behaviour("research", {name: _TOOLS[name] for name in ("web_search", "search_docs")}, most_turns=6),
)
_DIALOGUES = {
    "support": ("Where is my order {}?", "Order {} was shipped on Monday, and should reach you on Thursday."),
    "billing": ("What is invoice {} for?", "Invoice {} is for 12 seats of the Team plan. It has been paid."),
    "research": ("Compare the carriers for route {}.", "On route {} they all take three to five days."),
}
_TENANTS = ("initech", "acme", "globex", "hooli", "umbrella", "stark", "wayne", "wonka")
_REGIONS = ("us-east-1", "eu-west-1", "ap-south-1")


def fleet_repository(settings: Settings) -> Repository:
    return TraceRepository(settings, lambda progress, notify: fleet_traces(), "the demo", ["demo", "--fleet"])


def fleet_traces() -> Iterator[Trace]:
    """The same every time."""
    chance = Random(_SEED)
    for number in range(_RUNS):
        minute = _OPENS + (_NOW - _OPENS) * (number + chance.random()) / _RUNS
        yield simulate_run(_behaviour(minute, chance), _MIDNIGHT_NS + round(minute * _MINUTE_NS), chance)


def _behaviour(minute: float, chance: Random) -> Behaviour:
    tenant, user = _commonest_first(_TENANTS, chance), chance.randrange(25)
    usual = chance.choices(_AGENTS, (6, 3, 1))[0]
    tools = dict(usual.tools)
    if tenant == "acme" and minute >= _ONSET:
        tools["search_docs"] = replace(tools["search_docs"], ms=9000)
    question, answer = (text.format(round(minute * 100)) for text in _DIALOGUES[usual.agent])
    return replace(
        usual,
        dialogue=(question, answer),
        tools=tools,
        resource={
            "service.name": "helpdesk",
            "service.version": "1.42.0" if minute >= _RELEASE and chance.random() < 0.5 else "1.41.0",
            "cloud.region": _commonest_first(_REGIONS, chance),
            "host.name": f"node-{chance.randrange(4)}",
        },
        attributes={
            "tenant.id": tenant,
            "user.id": f"{tenant}-{user}",
            "gen_ai.conversation.id": f"conv-{tenant}-{user}-{minute // 30:.0f}",
        },
    )


def _commonest_first(values: Sequence[str], chance: Random) -> str:
    return chance.choices(values, [1 / (rank + 1) for rank in range(len(values))])[0]
