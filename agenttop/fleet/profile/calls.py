"""The calls of a set of runs as a profile reads them: with estimated splits, and a bounded number of operations."""

from collections import Counter

from agenttop.analysis.timing.speeds import Speed, Speeds, SpeedSamples
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.names import PATH_SEPARATOR
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import operation_path
from agenttop.runs.tables import as_list, json_list
from agenttop.semantics.calls.records import ModelCall, Usage

_OTHERS = "(others)"
_MOST_NAMES_OF_A_KIND = 500
_MOST_POSITIONS = 5000
_SAMPLED_CALLS = 1000
_CAN_BE_FITTED = (
    "type = 'model' AND model IS NOT NULL AND error IS NULL AND input_tokens IS NOT NULL AND output_tokens > 0"
)

# A place in the tree of operations: the parent's path, a kind and a name.
_Position = tuple[str, str, str]


def fit_speeds(runs: RunSet) -> dict[str, Speed]:
    """Of every model whose calls fit. Which calls are sampled does not depend on the order in which they were read."""
    sampled = f"min_by((working_ns, input_tokens, output_tokens, cached_tokens), hash(run, span), {_SAMPLED_CALLS})"
    samples = SpeedSamples()
    for model, calls in runs.rows(f"SELECT model, {sampled} FROM calls WHERE {_CAN_BE_FITTED} GROUP BY model"):
        samples.add(ModelCall(0, 0, ns, model, None, Usage(*tokens)) for ns, *tokens in calls)
    return samples.fit(only_needed=False)


def calls_query(runs: RunSet, speeds: Speeds) -> str:
    """A subquery with the columns of `calls`, and one for each phase's critical time. `is_split` marks an estimate."""
    recorded = {phase: f"coalesce(phases.{phase}, 0)" for phase in Phase}
    if not (speeds and runs.rows(f"SELECT 1 FROM calls WHERE phases.{Phase.LLM_UNSPLIT} > 0 LIMIT 1")):
        columns = ", ".join(f"{time} AS {phase}" for phase, time in recorded.items())
        return f"(SELECT *, coalesce(estimated, false) AS is_split, {columns} FROM {_bounded_calls(runs)})"
    fits = runs.new_table(
        "SELECT unnest($1::VARCHAR[]) AS model, unnest($2::DOUBLE[]) AS base, unnest($3::DOUBLE[]) AS per_input, "
        "unnest($4::DOUBLE[]) AS per_output",
        [
            list(speeds),
            [speed.base_ms for speed in speeds.values()],
            [speed.ms_per_input_token for speed in speeds.values()],
            [speed.ms_per_output_token for speed in speeds.values()],
        ],
    )
    # As `with_estimated_splits` does for one call.
    predicted = "base + (input_tokens - coalesce(cached_tokens, 0)) * per_input + output_tokens * per_output"
    decoding = "greatest(output_tokens - coalesce(reasoning_tokens, 0) - 1, 0) * per_output"
    moved = {
        Phase.LLM_UNSPLIT: "-to_split",
        Phase.DECODE: "to_decode",
        Phase.PREFILL: "if(after_tool, 0, to_split - to_decode)",
        Phase.RE_PREFILL: "if(after_tool, to_split - to_decode, 0)",
    }
    phases = [f"{time} + coalesce({moved.get(phase, 0)}, 0) AS {phase}" for phase, time in recorded.items()]
    return f"""(
        SELECT *, coalesce(estimated, false) OR to_split > 0 AS is_split, {", ".join(phases)} FROM (
            SELECT *,
                if(decode_ns IS NULL, 0, list_sum([part[1] - part[2] FOR part IN unsplit])) AS to_split,
                list_sum([greatest(least(decode_ns, part[1]) - part[2], 0) FOR part IN unsplit IF decode_ns >= 0])
                    AS decoded,
                coalesce(decoded, 0) AS to_decode
            FROM (
                SELECT *, if(
                    unsplit IS NOT NULL AND {_CAN_BE_FITTED} AND {predicted} > 0,
                    round({decoding} / ({predicted}) * working_ns)::BIGINT, NULL
                ) AS decode_ns
                FROM {_bounded_calls(runs)} LEFT JOIN {fits} USING (model)
            )
        )
    )"""


def _bounded_calls(runs: RunSet) -> str:
    """Names that still hold an id would give each call a row. The rarest are merged, or lifted to the top."""
    counts = {
        (parent, kind, name): n
        for parent, kind, name, n in runs.rows("SELECT parent, kind, name, count(*) FROM calls GROUP BY ALL")
    }
    moves = [[*place, *new_place] for place, new_place in _new_places(counts).items() if place != new_place]
    if not moves:
        return "calls"
    table = runs.new_table(f"SELECT unnest({as_list('VARCHAR[]', '?')}) AS move", [json_list(moves)])
    return f"""(
        SELECT calls.* REPLACE (coalesce(move[4], parent) AS parent, coalesce(move[6], name) AS name)
        FROM calls LEFT JOIN {table} ON (parent, kind, name) = (move[1], move[2], move[3])
    )"""


def _new_places(counts: dict[_Position, int]) -> dict[_Position, _Position]:
    by_name: Counter[tuple[str, str]] = Counter()
    for (_, kind, name), count in sorted(counts.items()):
        by_name[kind, name] += count
    ranks: Counter[str] = Counter()
    kept = set()
    for (kind, name), _ in by_name.most_common():
        ranks[kind] += 1
        if ranks[kind] <= _MOST_NAMES_OF_A_KIND:
            kept.add((kind, name))
    places: dict[_Position, _Position] = {}
    paths, taken = {"": ""}, set[_Position]()
    for place in sorted(counts, key=lambda place: (place[0].count(PATH_SEPARATOR), -counts[place], place)):
        parent, kind, name = place
        new = (paths.get(parent, ""), kind, name if (kind, name) in kept else _OTHERS)
        places[place] = new = new if new in taken or len(taken) < _MOST_POSITIONS else ("", *new[1:])
        taken.add(new)
        paths[operation_path(parent, Kind(kind), name)] = operation_path(new[0], Kind(kind), new[2])
    return places
