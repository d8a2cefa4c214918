"""What a reader must know before trusting a profile."""

from agenttop.fleet.profile.result import Profile
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent, plural
from agenttop.model.vocabulary import Phase

_RUNS_FOR_P95 = 20
_RUNS_FOR_P99 = 100
_MOST_NAMES = 3


def list_warnings(profile: Profile) -> list[str]:
    warnings = []
    [(incomplete, repaired, first, idle, unpriced_runs)] = profile.runs.rows("""
        SELECT count(*) FILTER (open_ended OR NOT complete), count(warning), arg_min(trace_id || ': ' || warning, run),
            count(*) FILTER (model_calls + tool_calls = 0), count(*) FILTER (usd.missing > 0)
        FROM runs
    """)
    if incomplete:
        warnings.append(
            f"Spans, or the run's end, are missing from {plural(incomplete, 'trace')}, "
            "whose time and cost may be too low."
        )
    if repaired:
        warnings.append(
            f"{plural(repaired, 'trace')} needed repair, as `agenttop report ID` explains. The first is {first}"
        )
    if idle:
        warnings.append(
            f"No model or tool call was found in {idle:,} of {plural(len(profile.runs), 'trace')}. "
            "They count in every figure; --where 'model=*' leaves them out."
        )
    if unpriced := [one_line(row.name, 60) for row in profile.operations if row.usd.missing]:
        names = ", ".join(unpriced[:_MOST_NAMES]) + (", …" if unpriced[_MOST_NAMES:] else "")
        warnings.append(
            f"The cost leaves out calls to {names} in {plural(unpriced_runs, 'trace')}: "
            "they have no token counts, or no price (add one under [prices] in the config)."
        )
    return warnings


def list_assumptions(profile: Profile) -> list[str]:
    size, waste, assumptions = len(profile.runs), profile.waste, []
    if size < _RUNS_FOR_P99:
        which = "p95 and p99 are" if size < _RUNS_FOR_P95 else "p99 is"
        assumptions.append(f"With {plural(size, 'trace')}, {which} little more than the slowest run.")
    if profile.estimated:
        assumptions.append("~ marks an estimate: some model calls had no usable first-token time.")
    if unsplit := profile.phases[Phase.LLM_UNSPLIT]:
        assumptions.append(
            f"Prefill and decode are unknown for {percent(profile.share(unsplit))} of the time: "
            "no first-token time, and no good fit."
        )
    if waste.runs_without_arguments:
        assumptions.append(
            f"Repeats are unknown in {plural(waste.runs_without_arguments, 'trace')}: tool arguments or results are "
            "missing or cut short. `agenttop doctor` says how to record them."
        )
    if waste.runs_without_cache_counts:
        assumptions.append(
            f"Cache use is not recorded in {plural(waste.runs_without_cache_counts, 'trace')}: "
            "their input is priced as uncached, and the context that they send again is unknown."
        )
    return assumptions


def forecast_assumptions(window_ns: int) -> list[str]:
    return [
        f"These traces are all the traffic of their {duration(window_ns)}, and that period is typical. "
        "If they are sampled or cut off by --limit, multiply by as much again.",
        "The mix of runs, the prices and the cache hit rate stay as they are.",
        "Calls take as long as now: nothing queues or is rate limited. Concurrency is arrival rate times duration.",
        "The peak is today's peak times the scale, as if every burst grew alike. Independent users give less.",
    ]
