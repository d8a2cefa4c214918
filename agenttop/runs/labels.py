"""What stands for a run under a key, in a group or a column. A filter asks about all of a run's values instead."""

from typing import Any, Protocol

from agenttop.analysis.timing.timeline import build_timeline
from agenttop.runs.attributes import attribute_values, is_secret
from agenttop.runs.conditions import MEASURES
from agenttop.runs.filters import KEY_FIELDS
from agenttop.runs.selection import Querying, measure_sql, values_query
from agenttop.runs.summary import Place
from agenttop.runs.tables import as_list, json_list

_MOST_JOINED = 3
_LONGEST_VALUE = 200
# A run is grouped with its main agent, and with the models that it asked for.
_NARROWER = {"agent": "agent", "model": "unnest(models)"}


class _Tabulating(Querying, Protocol):
    def new_table(self, query: str, parameters: list[Any] | None = None) -> str: ...


def make_labels(runs: _Tabulating, key: str) -> str:
    """Returns the name of a new table of `run`, `items` and `label`. A run with no value has no row."""
    values, parameters = _values(runs, key)
    items = f"list_sort(list(DISTINCT left(value, {_LONGEST_VALUE})))"
    label = f"array_to_string(items[:{_MOST_JOINED}], ' + ') || if(len(items) > {_MOST_JOINED}, ' + …', '')"
    grouped = f"SELECT run, {items} AS items FROM ({values}) WHERE value <> '' GROUP BY run"
    return runs.new_table(f"SELECT run, items, {label} AS label FROM ({grouped})", parameters)


def _values(runs: Querying, key: str) -> tuple[str, list[Any]]:
    if key in MEASURES:
        return f"SELECT run, ({measure_sql(key)})::VARCHAR AS value FROM runs", []
    if key in _NARROWER:
        return f"SELECT run, {_NARROWER[key]} AS value FROM runs", []
    if key in KEY_FIELDS:
        values, parameters = values_query(key)
        return f"SELECT run, value FROM ({values}) JOIN selected USING (copy_id)", parameters
    return _attribute_values(runs, key)


def _attribute_values(runs: Querying, key: str) -> tuple[str, list[Any]]:
    """Those from the first place that has any: the root, or else the other spans, or else the resources."""
    marked = "SELECT trace_id FROM selected WHERE run IN (SELECT run FROM attributes WHERE key = ? AND value IS NULL)"
    trace_ids = [] if is_secret(key) else [row[0] for row in runs.rows(marked, [key])]
    read = [
        [reading.trace.trace_id, row.place, (row.value or "")[:_LONGEST_VALUE].encode(errors="replace").decode()]
        for reading in runs.readings(trace_ids)
        for row in attribute_values(reading, build_timeline(reading), key)
    ]
    query = f"""
        SELECT run, value FROM (
            SELECT run, place, value FROM attributes WHERE key = ?
            UNION ALL
            SELECT run, found[2], found[3]
            FROM (SELECT unnest({as_list("VARCHAR[]", "?")}) AS found) JOIN selected ON trace_id = found[1]
        )
        WHERE value <> '' QUALIFY rank() OVER (PARTITION BY run ORDER BY list_position(?, place)) = 1
    """
    return query, [key, json_list(read), list(map(str, Place))]
