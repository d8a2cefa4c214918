"""Reads the arrays that the search needs from sets of runs. DuckDB does the summing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, ratio, sums
from agenttop.fleet.why.errors import RETRIED, STATUS_PATTERNS, error_pattern, telling_words
from agenttop.fleet.why.result import LOOPED, NO_MESSAGE
from agenttop.fleet.why.table import CallSums, ErrorTable, OperationTable, RunTable
from agenttop.fleet.why.terms import MODEL_KEY, Terms
from agenttop.fleet.why.vocabulary import Sighting, choose_terms, make_terms
from agenttop.model.vocabulary import Kind
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import Place
from agenttop.runs.tables import as_list, json_list
from agenttop.semantics.calls.records import Failure

_MOST_OPERATIONS = 32
_MOST_SIGHTINGS = 20_000
_MOST_MESSAGES = 2000

_IS_OPERATION = "(type IS NOT NULL OR parent <> '' AND kind NOT IN ('agent', 'workflow'))"
_KIND = "CASE type WHEN 'model' THEN 'llm' WHEN 'tool' THEN 'tool' ELSE replace(kind, 'llm', 'other') END"
_CLEAN = "error IS NULL AND duration_ns IS NOT NULL"
_SPLIT = "error IS NULL AND prefill_ns IS NOT NULL AND NOT estimated"
_FAILED_ATTEMPTS = "coalesce(len(failed_attempts), 0)"
_WORK = {
    "runs": "1",
    "calls": "count(*)",
    "repeats": "count_if(repeat)",
    "critical_ns": "sum(critical_ns)",
    "usd": "sum(usd)",
    "attempts": f"sum(1 + {_FAILED_ATTEMPTS})",
    "failed_attempts": f"sum((error IS NOT NULL)::INT + {_FAILED_ATTEMPTS})",
    "failed_ns": "sum(if(error IS NULL, least(coalesce(backoff_ns, 0), critical_ns), critical_ns))",
    "clean_calls": f"count_if({_CLEAN})",
    "clean_ns": f"sum(if({_CLEAN}, duration_ns - coalesce(backoff_ns, 0), 0))",
    "requests": f"sum(if({_CLEAN}, coalesce(requests, 1), 0))",
    "split_calls": f"count_if({_SPLIT})",
    # The wait in a server's queue counts as time to the first token.
    "first_token_ns": f"sum(if({_SPLIT}, duration_ns - coalesce(backoff_ns, 0) - working_ns + prefill_ns, 0))",
    "decode_ns": f"sum(if({_SPLIT}, working_ns - prefill_ns, 0))",
    "decoded_tokens": f"sum(if({_SPLIT}, output_tokens, 0))",
    "sized_calls": "count_if(error IS NULL AND result_size IS NOT NULL)",
    "result_size": "sum(if(error IS NULL, result_size, 0))",
    "counted_calls": "count(input_tokens)",
    "input_tokens": "sum(input_tokens)",
    "output_tokens": "sum(output_tokens)",
    "shortest_input": "min(input_tokens)",
    "longest_output": "max(output_tokens)",
    "uncached_usd": "sum(input_tokens * input_rate) / 1e6",
    "discount_usd": "sum(input_tokens * (input_rate - cached_rate)) / 1e6",
    "cacheable_tokens": "sum(input_tokens)",
    "cached_tokens": "sum(cached_tokens)",
}


class _Side:
    """A set of runs, or a sample of it. `row` numbers its runs in the table, from `first`."""

    def __init__(self, runs: RunSet, first: int, most: int, focus: tuple[int, int], only: Sequence[str] | None) -> None:
        self.runs, size = runs, len(runs)
        self._calls = "calls"
        if only is not None:
            names = runs.new_table(f"SELECT unnest({as_list('VARCHAR', '?')}) AS name", [json_list(only)])
            self._calls = f"(FROM calls SEMI JOIN {names} USING (name) {'' if only else 'LIMIT 0'})"
        begin, end = focus
        inside = min(end - begin, max(most // 2, most - (size - (end - begin))))
        steps = (max(ratio(end - begin, inside), 1), max(ratio(size - (end - begin), most - inside), 1))
        self.sample = runs.new_table(
            """
            SELECT run, $1 + row_number() OVER (ORDER BY run) - 1 AS row, stands_for
            FROM (SELECT run, if(run >= $2 AND run < $3, $4, $5)::DOUBLE AS stands_for FROM range($6) AS every(run))
            WHERE hash(run) % 1000000 * stands_for < 1000000
            """,
            [first, begin, end, *steps, size],
        )
        self.size: int = runs.rows(f"SELECT count(*) FROM {self.sample}")[0][0]

    def table(self, view: str) -> str:
        return f"{self._calls if view == 'calls' else view} JOIN {self.sample} USING (run)"


def load_table(
    sets: Sequence[RunSet], most: int, focus: tuple[int, int] = (0, 0), *, only: Sequence[str] | None = None
) -> RunTable:
    """The runs of each set in turn, or a sample of about `most`. The runs numbered within `focus` get up to half.

    Calls take longest to read, so `only` can name the operations that are wanted.
    """
    sides: list[_Side] = []
    for runs in sets:
        sides.append(_Side(runs, sum(side.size for side in sides), most // len(sets), focus, only))
    column = _joined([side.runs.numpy(_RUNS.format(runs=side.table("runs"))) for side in sides])
    spenders = {key: np.unique(column[f"{key}_name"], return_inverse=True) for key in ("user", "session")}
    session = np.unique(column["session"], return_inverse=True)[1]
    work = [side.runs.new_table(_work_query(side)) for side in sides]
    service = np.unique(column["service"], return_inverse=True)[1]
    operations = _operations(sides, work, (sums(service, column["has_cache"]) > 0)[service])
    by_run = _joined([side.runs.numpy(_BY_RUN.format(work=name)) for side, name in zip(sides, work, strict=True)])
    for side, name in zip(sides, work, strict=True):
        side.runs.rows(f"DROP TABLE {name}")
    untraced_ns, prompt_hash, tools_hash = np.full((3, len(session)), np.nan)
    for values, name in ((untraced_ns, "untraced_ns"), (prompt_hash, "prompt_hash"), (tools_hash, "tools_hash")):
        values[by_run["row"]] = by_run[name]
    last_set = np.arange(len(session) - sides[-1].size, len(session))
    return RunTable(
        trace_ids=column["trace_id"].tolist(),
        **{name: column[name] for name in ("start_ns", "wall_ns", "usd", "failed", "stands_for")},
        untraced_ns=np.nan_to_num(untraced_ns),
        session=session,
        spenders=spenders,
        prompt_hash=prompt_hash,
        tools_hash=tools_hash,
        operations=operations,
        errors=_errors(sides),
        terms=_terms(sides, session, [each.runs for each in operations if not each.is_model], last_set),
        first_of_last_set=len(session) - sides[-1].size,
    )


_RUNS = """
    SELECT trace_id, start_ns, wall_ns::DOUBLE AS wall_ns, stands_for,
           if(usd.missing = 0, usd.known, 'NaN'::DOUBLE) AS usd,
           coalesce((NOT successful)::DOUBLE, 'NaN'::DOUBLE) AS failed,
           hash(coalesce(session, trace_id)) AS session, hash(service) AS service,
           coalesce("user", '') AS user_name, coalesce(session, '') AS session_name,
           cached_tokens IS NOT NULL AS has_cache
    FROM {runs} ORDER BY row
"""
_BY_RUN = """
    SELECT row, sum(if(is_operation, 0, critical_ns)) AS untraced_ns,
           coalesce(min(prompt_hash)::DOUBLE, 'NaN'::DOUBLE) AS prompt_hash,
           coalesce(min(tools_hash)::DOUBLE, 'NaN'::DOUBLE) AS tools_hash
    FROM {work} GROUP BY row
"""


def _joined(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {name: np.concatenate([np.asarray(part[name]) for part in parts]) for name in parts[0]}


def _work_query(side: _Side) -> str:
    amounts = ", ".join(f"coalesce({_WORK[name]}, 0)::DOUBLE AS {name}" for name in CallSums._fields)
    return f"""
        SELECT row, name, operation_kind, is_operation, min(prompt_hash) AS prompt_hash, min(tools_hash) AS tools_hash,
               {amounts}
        FROM (SELECT *, {_KIND} AS operation_kind, {_IS_OPERATION} AS is_operation FROM {side.table("calls")})
        GROUP BY row, name, operation_kind, is_operation
    """


def _operations(sides: list[_Side], work: list[str], records_cache: Any) -> list[OperationTable]:
    """Those with the most time, money, failures or calls."""
    weights: Counter[tuple[str, str]] = Counter()
    for side, table in zip(sides, work, strict=True):
        shares = " + ".join(
            f"sum({each}) / (sum(sum({each})) OVER () + 1e-9)"
            for each in ("critical_ns", "usd", "failed_attempts", "calls")
        )
        query = f"SELECT name, operation_kind, {shares} AS weight FROM {table} WHERE is_operation GROUP BY 1, 2"
        for name, kind, weight in side.runs.rows(f"{query} ORDER BY weight DESC, 1, 2 LIMIT ?", [_MOST_OPERATIONS]):
            weights[name, kind] += weight
    operations = []
    chosen = sorted(key for key, _ in weights.most_common(_MOST_OPERATIONS))
    found = _joined(
        [
            side.runs.numpy(
                f"SELECT number, row, {', '.join(CallSums._fields)} FROM {table} "
                f"JOIN {_numbered('name', 'operation_kind')} USING (name, operation_kind) WHERE is_operation",
                _lists(chosen),
            )
            for side, table in zip(sides, work, strict=True)
        ]
    )
    # A service that ever records its use of the cache had none where it is silent.
    found["cacheable_tokens"] = found["cacheable_tokens"] * records_cache[found["row"]]
    for number, (name, kind) in enumerate(chosen):
        own = np.flatnonzero(found["number"] == number)
        own = own[np.argsort(found["row"][own])]
        amounts = np.stack([found[field][own] for field in CallSums._fields])
        operations.append(OperationTable(name, Kind(kind), found["row"][own], amounts))
    return operations


def _numbered(first: str, second: str) -> str:
    """A table of the pairs that `_lists` binds, with the `number` of each."""
    return (
        f"(SELECT unnest({as_list('VARCHAR', '$1')}) AS {first}, unnest({as_list('VARCHAR', '$2')}) AS {second}, "
        "unnest(range($3)) AS number)"
    )


def _lists(pairs: Sequence[tuple[str, str]]) -> list[object]:
    return [json_list([first for first, _ in pairs]), json_list([second for _, second in pairs]), len(pairs)]


def _terms(sides: list[_Side], session: Ints, tools: list[Ints], last_set: Ints) -> Terms:
    # Kept in a table, since they are read twice and a store would be scanned whole each time.
    values = [
        side.runs.new_table(f"""
            SELECT row, key, value, place IN ('{Place.ROOT}', '{Place.RESOURCE}') AS of_whole_run,
                   place IN ('{Place.RESOURCE}', '{Place.DOWNSTREAM}') AS of_a_resource
            FROM {side.table("attributes")} WHERE value IS NOT NULL AND key NOT IN ('{MODEL_KEY}', 'agent')
            UNION ALL SELECT row, '{MODEL_KEY}', unnest(models), true, false FROM {side.table("runs")}
            UNION ALL SELECT row, 'agent', name, name IS NOT DISTINCT FROM agent, false
                      FROM (SELECT row, agent, unnest(agents) AS name FROM {side.table("runs")})
        """)
        for side in sides
    ]
    commonest = f"""
        SELECT key, value, count(*) AS runs, bool_or(of_whole_run), bool_or(of_a_resource)
        FROM {{}} GROUP BY 1, 2 HAVING runs > 1 ORDER BY runs DESC, 1, 2 LIMIT {_MOST_SIGHTINGS}
    """
    sources = list(zip(sides, values, strict=True))
    chosen = choose_terms(
        Sighting(*row) for side, source in sources for row in side.runs.rows(commonest.format(source))
    )
    query = f"SELECT row, number FROM {{}} JOIN {_numbered('key', 'value')} USING (key, value)"
    pairs = _joined([side.runs.numpy(query.format(source), _lists([*chosen])) for side, source in sources])
    for side, source in sources:
        side.runs.rows(f"DROP TABLE {source}")
    return make_terms(chosen, pairs["row"], pairs["number"], session, tools, last_set)


_ERRORS = f"""
    WITH failed AS (
        SELECT row, name, error, failed_attempts, backoff_ns FROM {{calls}}
        WHERE {_IS_OPERATION} AND (error IS NOT NULL OR failed_attempts IS NOT NULL)
    )
    SELECT name, message, is_status, list(row), list(backoff_ns) FROM (
        SELECT row, name, error AS message, false AS is_status, 0 AS backoff_ns FROM failed WHERE error IS NOT NULL
        UNION ALL SELECT row, name, unnest(failed_attempts), true, backoff_ns / len(failed_attempts) FROM failed
        UNION ALL SELECT row, NULL, coalesce(error, if(looping, '{LOOPED}', '{NO_MESSAGE}')), false, 0 FROM {{runs}}
                  WHERE NOT successful AND (failed_calls = 0 OR looping AND error IS NULL)
    ) GROUP BY name, message, is_status
"""


def _errors(sides: list[_Side]) -> list[ErrorTable]:
    groups: dict[tuple[str | None, str], tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
    messages: dict[tuple[str | None, str], set[str]] = defaultdict(set)
    for side in sides:
        query = _ERRORS.format(calls=side.table("calls"), runs=side.table("runs"))
        for name, message, is_status, rows, backoffs in side.runs.rows(query):
            pattern = STATUS_PATTERNS.get(Failure(message), RETRIED) if is_status else error_pattern(message)
            messages[name, pattern].add(pattern if is_status else message)
            groups[name, pattern][0].extend(rows)
            groups[name, pattern][1].extend(each or 0 for each in backoffs)
    tables = []
    for (name, pattern), (rows, backoffs) in sorted(groups.items(), key=lambda item: -len(item[1][0]))[:_MOST_MESSAGES]:
        runs, at, attempts = np.unique(rows, return_inverse=True, return_counts=True)
        backoff_ns: Floats = sums(at, np.array(backoffs, np.float64))
        words = telling_words(pattern, messages[name, pattern])
        tables.append(ErrorTable(name, pattern, runs, attempts.astype(np.float64), backoff_ns, words))
    return tables
