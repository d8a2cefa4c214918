"""From a profile to the numbers that a comparison needs."""

from typing import Any

from agenttop.fleet.diff.sample import OperationSample, Sample
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.sums import exact_sum
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.names import PATH_SEPARATOR

_TOTALS = ("usd", "input_tokens", "output_tokens")
# Each operation of each run takes about 200 bytes, so beyond this many runs the operations come from a sample.
_MOST_DETAILED_RUNS = 20_000


def sample_of(profile: Profile) -> Sample:
    # Where no trace has a model span, there may well be calls that nobody recorded.
    is_billed = "false" if profile.usd.empty else "true"
    whole = {name: f"if({is_billed} AND {name}.missing = 0, {name}.known, NULL)" for name in _TOTALS}
    runs = _columns(
        profile,
        f"""
        SELECT wall_ns, model_calls, tool_calls, successful, usd.known AS known_usd, {whole["usd"]} AS usd,
            round({whole["input_tokens"]})::BIGINT AS input_tokens,
            round({whole["output_tokens"]})::BIGINT AS output_tokens
        FROM runs ORDER BY run
        """,
    )
    sums = ", ".join(f"sum({phase})::BIGINT AS {phase}" for phase in Phase)
    phases = _columns(profile, f"SELECT {sums} FROM {profile.calls} GROUP BY run ORDER BY run")
    size = len(profile.runs)
    detailed = f"hash(run) % {size} < {_MOST_DETAILED_RUNS}" if size > _MOST_DETAILED_RUNS else None
    listing = f"SELECT run FROM selected WHERE {detailed} ORDER BY run"
    return Sample(
        trace_ids=profile.trace_ids,
        phases_ns={phase: phases[phase] for phase in Phase if any(phases[phase])},
        operations=_operations(profile, detailed or "true"),
        detailed_runs=[row[0] for row in profile.runs.rows(listing)] if detailed else None,
        estimated=sorted(profile.estimated),
        incomplete_traces=profile.runs.rows("SELECT count(*) FROM runs WHERE open_ended OR NOT complete")[0][0],
        start_ns=profile.period[0],
        end_ns=profile.period[1],
        speeds=profile.speeds,
        **runs,
    )


def _columns(profile: Profile, query: str) -> dict[str, Any]:
    return {name: column.tolist() for name, column in profile.runs.numpy(query).items()}


def _operations(profile: Profile, condition: str) -> list[OperationSample]:
    by_run = profile.runs.new_table(f"""
        SELECT kind, name, run AS runs, count(*) AS calls, sum(critical_ns)::BIGINT AS critical_ns,
            round(exp(avg(ln(nullif(duration_ns, 0)))))::BIGINT AS call_ns,
            if(count(unknown_tokens) = 0, coalesce(sum(tokens), 0)::BIGINT, NULL) AS tokens,
            if(count(unknown_usd) = 0, coalesce({exact_sum("usd")}, 0), NULL) AS usd
        FROM {profile.calls} WHERE {condition} GROUP BY kind, name, run
    """)
    columns = _columns(profile, f"SELECT * EXCLUDE (kind, name) FROM {by_run} ORDER BY kind, name, runs")
    sizes = profile.runs.rows(f"SELECT kind, name, count(*) FROM {by_run} GROUP BY ALL ORDER BY kind, name")
    profile.runs.rows(f"DROP TABLE {by_run}")
    parents = {row[0] for row in profile.runs.rows(f"SELECT DISTINCT parent FROM {profile.calls}")}
    holders = {path.rpartition(PATH_SEPARATOR)[2] for path in parents}
    operations, first = [], 0
    for kind, name, size in sizes:
        own = {field: column[first : first + size] for field, column in columns.items()}
        # One that holds others takes as long as they do, and they answer for themselves.
        if f"{kind}:{name}" in holders:
            own["call_ns"] = [None] * size
        operations.append(OperationSample(name, Kind(kind), **own))
        first += size
    return operations
