"""Makes a large store quickly: `python -m benchmarks.store_copies STORE NEW_STORE COPIES`.

Each copy of the runs has new trace ids, and follows the last in time. The spans are left out, since no question that is
timed reads them.
"""

import sys
import time
from pathlib import Path

from agenttop.config.settings import Settings
from agenttop.runs.store.folder import StoreFolder
from agenttop.runs.store.reader import StoreDatabase
from agenttop.runs.store.writer import write_table


def main() -> None:
    source, target, copies = StoreFolder(Path(sys.argv[1])), StoreFolder(Path(sys.argv[2])), int(sys.argv[3])
    cursor = StoreDatabase(Settings(), source).cursor()
    [(runs, period)] = cursor.execute("SELECT count(*), max(start_ns) - min(start_ns) FROM stored_runs").fetchall()
    target.create()
    for copy in range(copies):
        renamed, shift = f"xor(copy_id, {copy << 40}) AS copy_id", copy * period
        moved = f"md5(trace_id || {copy}) AS trace_id, start_ns + {shift} AS start_ns, end_ns + {shift} AS end_ns"
        changes = {"runs": f", {moved}", "calls": "", "attributes": "", "spans": ", ''::BLOB AS spans"}
        with target.new_batch(runs, time.time_ns()) as draft:
            for table, change in changes.items():
                write_table(cursor, table, f"SELECT * REPLACE ({renamed}{change}) FROM stored_{table}", [], draft)


if __name__ == "__main__":
    main()
