"""A simulated service in which a test plants what it likes. Times are minutes from its start."""

import json
from random import Random

from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.demo.simulation import Behaviour, ToolBehaviour, simulate_run
from agenttop.fleet.why.explain import explain
from agenttop.fleet.why.result import Metric
from agenttop.render.why.as_json import why_json
from agenttop.runs.filters import Filters
from agenttop.runs.repository import database_of
from agenttop.runs.run_set import RunSet
from tests.support import EPOCH_NS

MINUTES, ONSET, RELEASE = 120, 70, 66
USUAL = Behaviour(
    "support",
    {"search": ToolBehaviour(600, stall_rate=0), "lookup": ToolBehaviour(300, stall_rate=0)},
    most_turns=2,
)


class Service:
    """`fault` takes a run's behaviour, labels and start, and returns another behaviour or None.

    Half of the runs after `RELEASE` have version 2.
    """

    def __init__(self, fault=None, runs=200, starts=None, seed=1, keys=None):
        chance = Random(seed)
        keys = keys or {"tenant.id": ("acme", "globex", "hooli"), "cloud.region": ("eu", "us")}
        self.traces, self.affected = [], set()
        for minute in starts or [MINUTES * (number + chance.random()) / runs for number in range(runs)]:
            labels = {key: chance.choice(values) for key, values in keys.items()}
            version = "2" if minute >= RELEASE and chance.random() < 0.5 else "1"
            usual = replace(USUAL, attributes=labels, resource={"service.name": "shop", "service.version": version})
            changed = fault and fault(usual, labels | {"service.version": version}, minute)
            self.traces.append(simulate_run(changed or usual, EPOCH_NS + round(minute * 60e9), chance))
            if changed:
                self.affected.add(self.traces[-1].trace_id)

    def runs(self):
        return RunSet(database_of(self.traces, Settings()), Filters())

    def why(self, *metrics):
        return json.loads(why_json(explain(self.runs(), [*map(Metric, metrics)] or tuple(Metric)), ()))


def planted(change, where=None, since=ONSET, until=10**6):
    def fault(usual, labels, minute):
        holds = all(labels[key] in ([value] if isinstance(value, str) else value) for key, value in where.items())
        return change(usual) if holds and since <= minute < until else None

    where = where or {}
    return fault


def run_with(**changes):
    return lambda usual: replace(usual, **changes)


def tool_with(name, **changes):
    return lambda usual: replace(usual, tools={**usual.tools, name: replace(usual.tools[name], **changes)})


def minute_of(unix_ms):
    return (unix_ms - EPOCH_NS / 1e6) / 60_000
