"""The four tables that hold runs, in memory and in a store alike. Their columns are the fields of the summary."""

import secrets
import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, TypeAlias

import duckdb
import msgspec
from msgspec import inspect

from agenttop.model.vocabulary import Phase
from agenttop.runs.batch import Batch
from agenttop.runs.summary import Attribute, Call, RunSummary

Connection: TypeAlias = duckdb.DuckDBPyConnection

TABLES = ("runs", "calls", "attributes", "spans")
_ROW_TYPES = {"runs": RunSummary, "calls": Call, "attributes": Attribute}
_SCALARS = {inspect.IntType: "BIGINT", inspect.FloatType: "DOUBLE", inspect.BoolType: "BOOLEAN"}
# A copy of a run is named by a random number for its batch, plus its own number there.
_NUMBER_BITS = 16
_ROW_OPTIONS = "COMPRESSION zstd, COMPRESSION_LEVEL 1"
# Spans are compressed already. Opening one trace reads its whole row group.
_SPAN_OPTIONS = "COMPRESSION uncompressed, ROW_GROUP_SIZE 2048"


def connect(threads: int | None = None) -> Connection:
    """DuckDB would otherwise download extensions, spill to the current folder, and hoard memory."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
        "enable_external_file_cache": False,
        "allocator_flush_threshold": "16MB",
        "allocator_bulk_deallocation_flush_threshold": "32MB",
    }
    return cursor_of(duckdb.connect(config=config | ({"threads": threads} if threads else {})))


def cursor_of(connection: Connection) -> Connection:
    """A session of its own on the same tables. It never draws a progress bar on the output."""
    return connection.cursor().execute("SET enable_progress_bar = false")


def as_list(element_type: str, parameter: str) -> str:
    """SQL for a list that is bound as `json_list`: binding a long Python list item by item is slow."""
    return f"""from_json({parameter}, '["{element_type}"]')"""


def json_list(values: Sequence[object]) -> str:
    return msgspec.json.encode(values).decode()


def batch_queries(
    batch: Batch, analysis: str = "", absorbed: Sequence[Sequence[int]] = ()
) -> Iterator[tuple[str, str, list[Any]]]:
    """For each table, a query that gives the batch's rows, with its parameters.

    `analysis` says how the summaries were made. `absorbed` lists, for each run, the older copies that it replaces.
    """
    first = secrets.randbits(63 - _NUMBER_BITS) << _NUMBER_BITS
    for table, rows in batch.rows.items():
        # DuckDB is quicker with one text for each run than with a single text for them all.
        by_run = "unnest(range($1::BIGINT, $1 + $2)) AS copy_id, unnest($3::VARCHAR[]) AS lines"
        columns = "copy_id, unnest(from_json(line, $4))"
        parameters: list[Any] = [first, len(rows), list(map(bytes.decode, rows)), _structure(table)]
        if table == "runs":
            by_run += f", unnest({as_list('BIGINT', '$5')}) AS digest, unnest({as_list('BIGINT[]', '$6')}) AS absorbed"
            columns += ", digest, coalesce(absorbed, []) AS absorbed, $7::BIGINT AS written_ns, $8::VARCHAR AS analysis"
            parameters += [json_list(batch.digests), json_list(absorbed), time.time_ns(), analysis]
        by_row = f"SELECT * EXCLUDE lines, unnest(string_split(lines, chr(10))) AS line FROM (SELECT {by_run})"
        yield table, f"SELECT {columns} FROM ({by_row}) WHERE line <> ''", parameters
    numbered = "$1::BIGINT + generate_subscripts($2::BLOB[], 1) - 1 AS copy_id, unnest($2::BLOB[]) AS spans"
    yield "spans", f"SELECT {numbered}", [first, batch.spans]


def write_parquet(connection: Connection, table: str, query: str, parameters: list[Any], path: str) -> None:
    options = _SPAN_OPTIONS if table == "spans" else _ROW_OPTIONS
    connection.execute(f"COPY ({query}) TO ${len(parameters) + 1} (FORMAT parquet, {options})", [*parameters, path])


def find_current_copies(connection: Connection, without: str | None = None) -> None:
    """Given a view `stored_runs` of every copy, makes `outdated`, and `current_runs`, which has one row for each run.

    The copy with the most spans counts, and of those the latest. An outdated copy is `redundant` when the current
    one is known to hold all its spans. `without` names a table of copies that never count.
    """
    connection.execute(f"""
        CREATE OR REPLACE TABLE outdated AS
        WITH copies AS (
            SELECT copy_id, trace_id, span_count, written_ns, digest,
                   copy_id IN (SELECT unnest(absorbed) FROM stored_runs) AS is_absorbed
            FROM stored_runs
            WHERE hash(trace_id) IN (SELECT hash(trace_id) FROM stored_runs GROUP BY ALL HAVING count(*) > 1)
        )
        SELECT copy_id, trace_id, is_absorbed OR digest = first(digest) OVER ranking AS redundant
        FROM copies
        WINDOW ranking AS (PARTITION BY trace_id ORDER BY is_absorbed, span_count DESC, written_ns DESC, copy_id)
        QUALIFY row_number() OVER ranking > 1;
        CREATE OR REPLACE VIEW current_runs AS SELECT * FROM stored_runs ANTI JOIN outdated USING (copy_id)
        {f"ANTI JOIN {without} USING (copy_id)" if without else ""}
    """)


@cache
def _structure(table: str) -> str:
    """The columns, as `from_json` wants them."""
    columns = _json_type(inspect.type_info(_ROW_TYPES[table]))
    if table == "calls":
        # Adding up the fields of a struct is ten times as quick as looking them up in a map.
        columns["phases"] = dict.fromkeys(map(str, Phase), "BIGINT")
    return msgspec.json.encode({name: kind for name, kind in columns.items() if name not in TABLES}).decode()


def _json_type(info: inspect.Type) -> Any:
    match info:
        case inspect.StructType(fields=fields):
            return {field.name: _json_type(field.type) for field in fields}
        case inspect.UnionType(types=(first, *_)):
            return _json_type(first)
        case inspect.VarTupleType(item_type=item) | inspect.TupleType(item_types=(item, *_)):
            return [_json_type(item)]
        case inspect.DictType(value_type=value):
            return f"MAP(VARCHAR, {_json_type(value)})"
    return _SCALARS.get(type(info), "VARCHAR")
