"""Seeded traffic with causes that a test can plant, and whose true figures it knows. Times are milliseconds."""

import random
from dataclasses import dataclass, field

from agenttop.config.settings import Settings
from agenttop.fleet.diff.compare import compare
from agenttop.fleet.diff.sampling import sample_of
from agenttop.fleet.profile.result import build_profile
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.runs.filters import Filters
from agenttop.runs.repository import database_of
from agenttop.runs.run_set import RunSet
from tests.support import agent, chat, group_traces, tool

SECONDS_APART = 10


@dataclass
class Traffic:
    """Each run asks a model, calls web_search and read_file at once, then run_sql, and asks the model again."""

    runs: int = 60
    seed: int = 1
    # Multiplies the time of a tool, of "decode" or of "prefill".
    factors: dict = field(default_factory=dict)
    # The share of runs to which `factors` applies.
    affected: float = 1
    model: str = "gpt-4o"
    prompt_tokens: int = 2000
    first_tokens: bool = True
    last_tool: str = "run_sql"
    first_run: int = 0

    def spans(self):
        chance = random.Random(self.seed)
        return [span for run in range(self.runs) for span in self._run(chance, run)]

    def write(self, path):
        return write(path, self.spans())

    def profile(self):
        return build_profile(RunSet(database_of(group_traces(self.spans()), Settings()), Filters()))

    def _run(self, chance, run):
        factors = self.factors if chance.random() < self.affected else {}
        ids = {"trace_id": f"{chance.getrandbits(128):032x}"}
        root, start = f"{run + 1:016x}", (self.first_run + run) * SECONDS_APART * 1000

        def ask(at):
            tokens = (self.prompt_tokens + chance.randrange(400), chance.randrange(20, 80))
            prefill = (50 + tokens[0] * 0.05) * factors.get("prefill", 1)
            end = at + prefill + tokens[1] * 8 * factors.get("decode", 1)
            first_token = prefill if self.first_tokens else None
            return chat(at, end, root, model=self.model, tokens=tokens, first_token=first_token, **ids), end

        def call(name, at, typical):
            end = at + typical * chance.lognormvariate(0, 0.25) * factors.get(name, 1)
            return tool(name, at, end, root, arguments={"run": run}, result=f"{name} {run}", **ids), end

        first, now = ask(start + 10)
        (search, searched), (read, was_read) = call("web_search", now + 5, 1500), call("read_file", now + 5, 900)
        query, now = call(self.last_tool, max(searched, was_read) + 5, 200)
        second, now = ask(now + 10)
        return [agent("support", start, now + 10, span_id=root, **ids), first, search, read, query, second]


def write(path, spans):
    path.write_bytes(encode_otlp_json(spans) + b"\n")
    return path


def compared(base, new):
    return compare(sample_of(base.profile()), sample_of(new.profile()))


def numbered(run):
    """The keyword that puts a root span into a trace of its own."""
    return {"trace_id": f"{run + 1:032x}"}


def by_name(rows):
    return {row["name"]: row for row in rows}
