"""Calls that two traces record, such as a client's and its gateway's. In fleet figures they count once."""

from math import ceil

from agenttop.runs.selection import Querying
from agenttop.semantics.calls.call_ids import SKEW_NS

# Bounds the memory that looking for equal ids takes.
_CALLS_A_PASS = 2_000_000
_BILL = (
    "tokens",
    "unknown_tokens",
    "usd",
    "unknown_usd",
    "input_usd",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
)


def find_second_records(runs: Querying) -> int:
    """Makes the table `second_records` of calls, by the rule of `call_ids.same_call`, and returns its size.

    Of two records, the one with token counts is the first. Otherwise the earlier one is, which is the caller's.
    """
    runs.rows("CREATE OR REPLACE TEMP TABLE shared_ids (shared_id BIGINT)")
    by_type = "SELECT count(*), min(emitter) < max(emitter) FROM calls WHERE shared_id IS NOT NULL GROUP BY type"
    passes = ceil(sum(calls for calls, several_emitters in runs.rows(by_type) if several_emitters) / _CALLS_A_PASS)
    for number in range(passes):
        runs.rows(
            "INSERT INTO shared_ids SELECT shared_id FROM calls WHERE shared_id % ? = ? "
            "GROUP BY shared_id HAVING min(emitter) < max(emitter)",
            [passes, number],
        )
    if not runs.rows("FROM shared_ids LIMIT 1"):
        return 0
    runs.rows(f"""
        CREATE OR REPLACE TEMP TABLE second_records AS
        WITH records AS (
            SELECT *, start_ns + offset_ns AS began, began + coalesce(duration_ns, 0) AS ended
            FROM calls SEMI JOIN shared_ids USING (shared_id) JOIN (SELECT run, start_ns FROM runs) USING (run)
        )
        SELECT * FROM records AS this SEMI JOIN records AS other
        ON this.shared_id = other.shared_id AND this.emitter <> other.emitter AND this.run <> other.run
            AND this.began <= other.ended + {SKEW_NS} AND other.began <= this.ended + {SKEW_NS}
            AND (other.tokens IS NULL, other.began, other.run) < (this.tokens IS NULL, this.began, this.run)
    """)
    return int(runs.rows("SELECT count(*) FROM second_records")[0][0])


def discount_second_records(runs: Querying) -> None:
    """Takes them out of the views' counts and bills. Their time stays, since it is part of their runs' wall time."""
    replaced = ", ".join(f"if(is_second, NULL, {column}) AS {column}" for column in (*_BILL, "type"))
    runs.rows(f"""
        CREATE OR REPLACE TEMP VIEW calls AS
        SELECT * EXCLUDE (is_second) REPLACE ({replaced}, if(is_second, name || ' (second record)', name) AS name)
        FROM selected_calls LEFT JOIN (
            SELECT copy_id, span, shared_id, true AS is_second FROM second_records
        ) USING (copy_id, span, shared_id);

        CREATE OR REPLACE TEMP VIEW runs AS
        SELECT selected_runs.* REPLACE (
            {_less("usd")}, {_less("input_tokens")}, {_less("output_tokens")},
            cached_tokens - coalesce(less.cached, 0) AS cached_tokens,
            model_calls - coalesce(less.models_less, 0) AS model_calls,
            tool_calls - coalesce(less.tools_less, 0) AS tool_calls
        )
        FROM selected_runs LEFT JOIN (
            SELECT copy_id, count_if(type = 'model')::BIGINT AS models_less,
                count_if(type = 'tool')::BIGINT AS tools_less,
                sum(cached_tokens)::BIGINT AS cached, {_parts("usd", "sum(unknown_usd)")},
                {_parts("input_tokens", "count_if(input_tokens IS NULL AND unknown_tokens > 0)")},
                {_parts("output_tokens", "count_if(output_tokens IS NULL AND unknown_tokens > 0)")}
            FROM second_records GROUP BY copy_id
        ) AS less USING (copy_id)
    """)


def only_second_records() -> str:
    """A query for the runs that have no call of their own. Each is one more view of another run's work."""
    return """
        SELECT copy_id FROM selected_runs JOIN (SELECT copy_id, count(*) AS seconds FROM second_records GROUP BY ALL)
        USING (copy_id) WHERE seconds >= model_calls + tool_calls
    """


def _parts(column: str, missing: str) -> str:
    return f"[sum({column}), count({column}), {missing}] AS {column}_less"


def _less(column: str) -> str:
    known, counted, missing = (
        f"greatest({column}.{part} - coalesce({column}_less[{number}], 0), 0)"
        for number, part in enumerate(("known", "counted", "missing"), 1)
    )
    return f"{{known: {known}, counted: {counted}::BIGINT, missing: {missing}::BIGINT}} AS {column}"
