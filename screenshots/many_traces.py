"""`profile` and `diff`, on a day of simulated support traffic."""

import random
from itertools import count

from agenttop.config.settings import Settings
from agenttop.fleet.diff.compare import compare
from agenttop.fleet.diff.sampling import sample_of
from agenttop.fleet.diff.sides import ComparedSides
from agenttop.fleet.profile.result import Question, build_profile
from agenttop.fleet.profile.what_if import Change
from agenttop.model.assembly import assemble
from agenttop.model.span import Span
from agenttop.runs.filters import Filters
from agenttop.runs.repository import database_of
from agenttop.runs.run_set import RunSet
from agenttop.tui.diff.screen import DiffScreen
from agenttop.tui.profile.screen import ProfileScreen
from agenttop.tui.shell.app import BaseApp

DAY_MS = 86_400_000
EPOCH_MS = 20_720 * DAY_MS
RUNS = 1200
# A picture's name, the terminal's size, and the keys that lead to it.
PROFILE_PICTURES = (
    ("profile", (120, 32), "1"),
    ("profile-tree", (140, 24), "2 down down"),
    ("profile-flame", (120, 36), "4 down down down"),
    ("profile-tail", (100, 24), "5"),
)


class Run:
    def __init__(self, chance, start_ms):
        self.chance, self.now = chance, start_ms
        self.trace_id, self.ids, self.spans = f"{chance.getrandbits(128):032x}", count(1), []

    def span(self, parent, name, start, end, attributes, span_id=None):
        ids = (self.trace_id, span_id or self.new_id(), parent)
        self.spans.append(Span(*ids, name, round(start * 1000) * 1000, round(end * 1000) * 1000, attributes))

    def new_id(self):
        return f"{next(self.ids):016x}"

    def ask(self, parent, model, prompt):
        start, answer = self.now + self.chance.uniform(10, 60), self.chance.randint(20, 110)
        first_token = 180 + prompt * 0.06
        self.now = start + first_token + answer * (11 if model == "gpt-4o" else 6)
        usage = {"input_tokens": prompt, "output_tokens": answer, "cache_read.input_tokens": 0}
        attributes = {f"gen_ai.usage.{name}": tokens for name, tokens in usage.items()} | {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": model,
            "gen_ai.response.time_to_first_chunk": first_token / 1000,
        }
        self.span(parent, f"chat {model}", start, self.now, attributes)

    def call(self, parent, name, typical_ms, spread=0.3, result_size=200):
        start = self.now + 8
        self.now = start + typical_ms * self.chance.lognormvariate(0, spread)
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": f'{{"ticket": "{self.trace_id[:6]}"}}',
            "gen_ai.tool.call.result": f"{name} ".ljust(result_size, "."),
        }
        self.span(parent, f"execute_tool {name}", start, self.now, attributes)

    def agent(self, parent, name, start, span_id):
        self.now += 15
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        self.span(parent, f"invoke_agent {name}", start, self.now, attributes, span_id)


def ticket(chance, start_ms, search_ms):
    run = Run(chance, start_ms)
    root, triage, research = run.new_id(), run.new_id(), run.new_id()
    run.ask(triage, "gpt-4o-mini", 900)
    run.call(triage, "lookup_order", 350)
    run.call(triage, "lookup_customer", 280)
    run.ask(triage, "gpt-4o-mini", 1100)
    run.agent(root, "triage", start_ms, triage)
    began = run.now
    run.ask(research, "gpt-4o", 2400)
    run.call(research, "web_search", search_ms, 0.7, 24_000)
    run.ask(research, "gpt-4o", 8500)
    for repeat in range(4 if chance.random() < 0.04 else 1):
        run.call(research, "run_sql", 420)
        run.ask(research, "gpt-4o", 8700 + 150 * repeat)
    run.agent(root, "researcher", began, research)
    run.span(None, "answer_ticket", start_ms, run.now + 40, {"gen_ai.operation.name": "invoke_workflow"}, root)
    return assemble(run.spans)


def day(number, search_ms, question=None):
    chance = random.Random(number)
    starts = (EPOCH_MS + (number + run / RUNS) * DAY_MS for run in range(RUNS))
    return build_profile(
        RunSet(database_of((ticket(chance, start, search_ms) for start in starts), Settings()), Filters()), question
    )


async def shoot(camera):
    before, after = day(0, 1500), day(1, 2200, Question(what_if=(Change("web_search", 0.5),)))
    comparison, labels = compare(sample_of(before), sample_of(after)), ("48h..24h", "24h..now")
    for name, size, keys in PROFILE_PICTURES:
        async with camera.open(BaseApp(lambda: ProfileScreen(after)), size) as pilot:
            await pilot.press(*keys.split())
            await pilot.pause(0.2)
            await camera.save(pilot, name)
    app = BaseApp(lambda: DiffScreen(ComparedSides(comparison, (before.runs, after.runs)), labels, ()))
    async with camera.open(app, (110, 26)) as pilot:
        await pilot.pause(0.2)
        await camera.save(pilot, "diff")
