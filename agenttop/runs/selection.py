"""Filters as SQL. A value is always a bound parameter."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from agenttop.runs.conditions import COMPARISONS, MEASURES, TEXT, Condition, Operator
from agenttop.runs.filters import (
    KEY_FIELDS,
    Filters,
    cut_off_notice,
    expects_values,
    reads_spans,
    unknown_key_notice,
    values_in_spans,
)
from agenttop.runs.summary import RunSummary
from agenttop.runs.tables import as_list, json_list
from agenttop.semantics.reading import Reading

OUTCOME = "CASE successful WHEN true THEN 'ok' WHEN false THEN 'failed' ELSE 'unknown' END"
_MARKS = "[if(looping, 'loop', NULL), if(failed_calls > 0, 'failed', NULL), if(complete, NULL, 'incomplete')]"
_LIST_FIELDS = {name for name, kind in RunSummary.__annotations__.items() if kind == tuple[str, ...]}
# Each measure: what is known of it, whether anything is, and whether all of it is.
_MEASURES = {
    "wall": ("wall_ns", "true", "NOT open_ended"),
    "cost": ("usd.known", "usd.counted > 0", "usd.missing = 0"),
    "tokens": (
        "input_tokens.known + output_tokens.known",
        "input_tokens.counted + output_tokens.counted > 0",
        "input_tokens.missing + output_tokens.missing = 0",
    ),
}


class Querying(Protocol):
    def rows(self, sql: str, parameters: list[Any] | None = None) -> list[tuple[Any, ...]]: ...

    def readings(self, trace_ids: list[str]) -> Iterator[Reading]: ...


def measure_sql(key: str) -> str:
    """What is known of a measure, or NULL."""
    known, any_known, _ = _MEASURES[key]
    return f"if({any_known}, {known}, NULL)"


def values_query(key: str) -> tuple[str, list[Any]]:
    """Gives `copy_id` and `value` for every value that summaries hold of any key but a measure."""
    if key == "operation":
        return "SELECT copy_id, name AS value FROM stored_calls", []
    if key not in KEY_FIELDS:
        return "SELECT copy_id, value FROM stored_attributes WHERE key = ? AND value IS NOT NULL", [key]
    computed = {"outcome": f"[{OUTCOME}]", "marks": _MARKS, "looping_word": "[coalesce(looping::VARCHAR, 'unknown')]"}
    lists = [computed.get(field) or (field if field in _LIST_FIELDS else f'["{field}"]') for field in KEY_FIELDS[key]]
    return f"FROM (SELECT copy_id, unnest({' || '.join(lists)}) AS value FROM stored_runs) WHERE value <> ''", []


def select_runs(session: Querying, filters: Filters, without: Sequence[int], notify: Callable[[str], None]) -> None:
    """Makes the table `selected`, which numbers the matching runs in start order."""
    tests, parameters = _run_tests(filters)
    session.rows(
        "CREATE TEMP TABLE candidates AS SELECT copy_id, trace_id, start_ns FROM current_runs "
        f"WHERE {' AND '.join(['true', *tests])}",
        parameters,
    )
    # Those that may read spans go last, when the fewest runs are left.
    for condition in sorted(filters.where, key=lambda condition: (reads_spans(condition.key), condition.key == TEXT)):
        if condition.key not in MEASURES:
            _apply(session, condition)
            if notice := _unknown_key(session, condition.key):
                notify(notice)
    if filters.limit and session.rows("SELECT count(*) FROM candidates")[0][0] > filters.limit:
        notify(cut_off_notice(filters.limit))
        newest = "SELECT copy_id FROM candidates ORDER BY start_ns DESC, trace_id LIMIT ?"
        session.rows(f"DELETE FROM candidates WHERE copy_id NOT IN ({newest})", [filters.limit])
    if without:
        session.rows(
            f"DELETE FROM candidates WHERE copy_id IN (SELECT unnest({as_list('BIGINT', '?')}))", [json_list(without)]
        )
    session.rows("""
        CREATE TEMP TABLE selected AS
        SELECT (row_number() OVER (ORDER BY start_ns, trace_id) - 1)::INTEGER AS run, copy_id, trace_id
        FROM candidates ORDER BY run;
        DROP TABLE candidates
    """)


def _run_tests(filters: Filters) -> tuple[list[str], list[Any]]:
    given: list[tuple[str, Any]] = [
        ("start_ns <= ?", filters.until_ns),
        ("end_ns >= ?", filters.since_ns),
        ("start_ns >= ?", filters.since_ns if filters.began_in_window else None),
        ("list_contains(services, ?)", filters.service),
        ("list_contains(agents, ?)", filters.agent),
        ("list_contains(sessions, ?)", filters.session),
        ("wall_ns > ?", filters.slower_than_ns),
        ("error_count > ?", 0 if filters.errors else None),
    ]
    for condition in filters.where:
        if condition.key in MEASURES:
            is_exact = (
                "true" if condition.operator in (Operator.ABOVE, Operator.AT_LEAST) else _MEASURES[condition.key][2]
            )
            given.append((f"{is_exact} AND {measure_sql(condition.key)} {condition.operator} ?", condition.number))
    tests = [(test, value) for test, value in given if value is not None]
    return [test for test, _ in tests], [value for _, value in tests]


def _apply(session: Querying, condition: Condition) -> None:
    """Removes the candidates for which it does not hold."""
    values, parameters = values_query(condition.key)
    test, wanted = _value_test(session, condition, values, parameters)
    passed = f"SELECT DISTINCT copy_id FROM ({values}) WHERE {test}"
    session.rows(f"CREATE OR REPLACE TEMP TABLE passed AS {passed}", [*parameters, wanted])
    if reads_spans(condition.key):
        marked = "SELECT copy_id FROM stored_attributes WHERE key = $1 AND value IS NULL"
        undecided = (
            f"SELECT trace_id FROM candidates ANTI JOIN passed USING (copy_id) WHERE $2 OR copy_id IN ({marked})"
        )
        trace_ids = [row[0] for row in session.rows(undecided, [condition.key, condition.key == TEXT])]
        found = [
            reading.trace.trace_id
            for reading in session.readings(trace_ids)
            if any(map(condition.passes, values_in_spans(condition.key, reading)))
        ]
        listed = f"SELECT unnest({as_list('VARCHAR', '?')})"
        session.rows(
            f"INSERT INTO passed SELECT copy_id FROM candidates WHERE trace_id IN ({listed})", [json_list(found)]
        )
    session.rows(f"DELETE FROM candidates WHERE copy_id {'IN' if condition.negated else 'NOT IN'} (FROM passed)")


def _value_test(session: Querying, condition: Condition, values: str, parameters: list[Any]) -> tuple[str, Any]:
    if condition.literal is not None:
        return "value = ?", condition.literal
    if condition.operator in COMPARISONS:
        return f"nullif(TRY_CAST(value AS DOUBLE), 'nan') {condition.operator} ?", condition.number
    if condition.operator in (Operator.CONTAINS, Operator.LACKS):
        return "contains(lower(value), lower(?))", condition.value
    # DuckDB's globs are not Python's, so the different values are judged here.
    different = session.rows(f"SELECT DISTINCT value FROM ({values})", parameters)
    passing = [value for (value,) in different if condition.passes(value)]
    return f"value IN (SELECT unnest({as_list('VARCHAR', '?')}))", json_list(passing)


def _unknown_key(session: Querying, key: str) -> str | None:
    if not expects_values(key) or not session.rows("FROM current_runs SELECT 1 LIMIT 1"):
        return None
    query, parameters = ("FROM stored_attributes WHERE key = ?", [key]) if reads_spans(key) else values_query(key)
    if session.rows(f"SELECT 1 FROM ({query}) LIMIT 1", parameters):
        return None
    known = [row[0] for row in session.rows("SELECT DISTINCT key FROM stored_attributes ORDER BY key")]
    return unknown_key_notice(key, known)
