"""CSV with a row for each span. No cell can run as a formula, and an unknown value is an empty cell."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.render.core.json_text import ms
from agenttop.render.export.facts import SpanFacts, span_facts
from agenttop.semantics.calls.records import Usage

_SPAN_COLUMNS = ("trace_id", "span_id", "parent_id", "name", "service", "kind", "phase")
_TIME_COLUMNS = ("start_ms", "duration_ms", "critical_ms", "slack_ms", "saving_ms")
_STEP_COLUMNS = ("agent", "tool", "outcome", "in_loop")
_MODEL_COLUMNS = ("model", "split", "prefill_ms", "decode_ms")
_BILL_COLUMNS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cost_usd")
_COLUMNS = (*_SPAN_COLUMNS, *_TIME_COLUMNS, *_STEP_COLUMNS, *_MODEL_COLUMNS, *_BILL_COLUMNS, "error", "unpriced")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_LONGEST_CELL = 2000


def table(analyses: Iterable[Analysis]) -> Iterator[str]:
    yield _lines([_COLUMNS])
    for analysis in analyses:
        yield _lines(_row(analysis, facts) for facts in span_facts(analysis))


def _lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet set to semicolons would begin a new cell after each one.
    parts = one_line(cell, _LONGEST_CELL).split(";")
    return ";".join("'" + part if part.lstrip('" ').startswith(_FORMULA_STARTS) else part for part in parts)


def _row(analysis: Analysis, facts: SpanFacts) -> Sequence[object]:
    index, span, reading = facts.index, facts.span, analysis.reading
    tool, call = analysis.tool_call_at.get(index), analysis.model_call_at.get(index)
    cost, error = analysis.costs.by_span.get(index), reading.errors.get(index)
    billed, step = cost.call if cost else call, tool or call
    usage = billed.usage if billed else Usage()
    ids = span.trace_id, span.span_id, span.parent_id
    duration_ns = None if index in analysis.trace.unfinished else reading.ends[index] - reading.starts[index]
    times = ms(reading.starts[index] - analysis.start_ns), ms(duration_ns)
    agent = reading.agents[step.agent].name if step else reading.agent_names.get(index)
    split = (call.split, ms(call.prefill_ns), ms(call.decode_ns)) if call else (None, None, None)
    return (
        *(*ids, span.name, span.origin.service, analysis.kind(index), facts.phase),
        *(*times, facts.critical_ms, facts.slack_ms, facts.saving_ms),
        *(agent, tool and tool.name, tool and tool.outcome, "true" if facts.in_loop else None),
        *(billed and billed.model, *split),
        *(usage.input, usage.output, usage.cached, usage.reasoning, cost and cost.usd),
        error,
        " ".join(cost.unpriced) if cost else None,
    )
