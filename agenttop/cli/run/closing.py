"""What `run` says when the command has ended."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from signal import SIGINT, SIGTERM, Signals

from agenttop.cli.live.options import RuleOptions
from agenttop.config.live import Verdict
from agenttop.live.alerts import Alert
from agenttop.live.rows import RunRow
from agenttop.live.snapshot import Snapshot
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration, plural

_MOST_RUNS = 3
# Runs that one signal cut short end within this time of each other.
_UNWINDING_NS = NS_PER_S // 2
_PYTHON_ADVICE = (
    "For Python, install opentelemetry-distro, opentelemetry-exporter-otlp and your framework's instrumentation, "
    "then run `agenttop run -- opentelemetry-instrument python …`."
)
_NODE_ADVICE = "For Node.js, start an OpenTelemetry NodeSDK before the agent, and shut it down before exiting."
_ADVICE = {"python": _PYTHON_ADVICE, "uv": _PYTHON_ADVICE, "node": _NODE_ADVICE, "np": _NODE_ADVICE}


def closing_lines(
    snapshot: Snapshot, arguments: Sequence[str], rules: RuleOptions, *, warned: bool, signalled: bool
) -> Iterator[str]:
    """`warned` says that a variable of the user's has been named as an obstacle; `signalled`, that a signal came."""
    if not snapshot.span_count:
        yield _no_spans(snapshot, arguments[0], warned)
        return
    runs = [run for run in snapshot.roster.runs if run.has_calls]
    if not runs and not snapshot.evicted_runs:
        yield (
            f"{plural(snapshot.span_count, 'span')} arrived, but no model or tool call, so the rules had nothing to "
            "judge. Turn on your framework's instrumentation (docs/frameworks.md)."
        )
        return
    cost = "cost unknown" if snapshot.usd.value is None or snapshot.usd.empty else dollars(snapshot.usd)
    tokens = f"{count(snapshot.tokens)} tokens" if snapshot.tokens.counted else "tokens not recorded"
    totals = plural(len(runs) + snapshot.evicted_runs, "run"), cost, tokens, plural(snapshot.alert_count, "alert")
    yield " · ".join(totals)
    interrupted = _interrupted(runs) if signalled else set()
    runs.sort(key=lambda run: run.halt is None and run.trace_id not in interrupted)
    yield from (_run_line(run, run.trace_id in interrupted) for run in runs[:_MOST_RUNS])
    if unlisted := len(runs[_MOST_RUNS:]) + snapshot.evicted_runs:
        yield f"  and {plural(unlisted, 'more run')}"
    budget = snapshot.budget.run_usd
    if budget is not None and snapshot.usd.known > budget and all(run.summary.usd.known <= budget for run in runs):
        yield "--budget limits each run; to limit all of the command's runs together, use --fleet-budget"
    if rules.record:
        yield f"to see more: agenttop report {shlex.quote(str(rules.record))}"
    elif rules.store:
        yield f"to see more: agenttop list --store {shlex.quote(str(rules.store))}"
    else:
        yield "nothing was kept; --record FILE keeps the spans for `agenttop report`"


def halt_line(halt: Alert, last_signal: Signals | None) -> str:
    """With no signal, the command had ended by itself before the verdict."""
    why = f"by the {halt.rule} rule: {one_line(halt.message, 600)}"
    if last_signal is None:
        return f"the command ended before it could be halted {why}"
    how = "interrupted" if last_signal is SIGINT else "terminated" if last_signal is SIGTERM else "killed"
    return f"halted {why}; the command was {how}"


def _interrupted(runs: Sequence[RunRow]) -> set[str]:
    """An agent that is interrupted closes its spans with no error. Its last runs then end without an answer."""
    since_ns = max([run.summary.end_ns for run in runs], default=0) - _UNWINDING_NS
    return {run.trace_id for run in runs if run.summary.end_ns >= since_ns and not (run.answered or run.error)}


def _ending(run: RunRow, interrupted: bool) -> str:
    if run.halt and not run.halt.dry_run:
        return "halted" if run.halt.verdict is Verdict.HALT else "told to replan"
    return "interrupted" if interrupted else run.state if run.finished else "unfinished"


def _run_line(run: RunRow, interrupted: bool) -> str:
    totals = run.totals
    parts = [
        _ending(run, interrupted),
        duration(run.summary.wall_ns),
        plural(totals.model_calls, "model call"),
        plural(totals.steps - totals.model_calls, "tool call"),
        *([f"{totals.failed_calls:,} failed"] if totals.failed_calls else []),
        *([dollars(totals.usd)] if totals.usd.counted else []),
    ]
    return f"  {one_line(run.agent, 40)} {one_line(run.trace_id, 32)[:8]}: {', '.join(parts)}"


def _no_spans(snapshot: Snapshot, program: str, warned: bool) -> str:
    said = "no span arrived, so no rule was applied."
    if snapshot.source.skipped:
        return f"{said} The receiver rejected {plural(snapshot.source.skipped, 'request')} that it could not read."
    if warned:
        return f"{said} See the variables named above."
    name = PurePath(program).name
    advice = next((text for start, text in _ADVICE.items() if name.startswith(start)), "")
    return (
        f"{said} The command needs an OpenTelemetry tracer provider whose OTLP exporter takes its endpoint from "
        f"OTEL_EXPORTER_OTLP_ENDPOINT, and must flush it before exiting. {advice} See docs/run.md."
    ).replace("  ", " ")
