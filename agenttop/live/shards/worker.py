"""The program of a worker process: one shard, fed through the socket whose descriptor is the only argument."""

import gc
import os
import signal
import sys
import time
from multiprocessing.connection import Connection

from agenttop.analysis.cost.prices import load_price_list
from agenttop.live.messages import Finish, ShardMessage
from agenttop.live.traces.shard import Shard

# While there is a backlog, events are sent and messages are looked for this often.
_TURN_S = 0.01
# Nearly all that a shard builds lives on and holds no cycle, so frequent collections only cost time.
_ALLOCATIONS_PER_COLLECTION = 200_000


def serve(connection: "Connection[object, list[ShardMessage]]", shard: Shard) -> None:
    while True:
        while not shard.has_backlog or connection.poll():
            for message in connection.recv():
                shard.receive(message)
                _send_events(connection, shard)
                if isinstance(message, Finish):
                    return
        turn_ends = time.monotonic() + _TURN_S
        while shard.has_backlog and time.monotonic() < turn_ends:
            shard.read_next()
        _send_events(connection, shard)


def _send_events(connection: "Connection[object, list[ShardMessage]]", shard: Shard) -> None:
    if events := shard.take_events():
        connection.send(events)


def main() -> None:
    # A service manager signals every process at once, but the main one decides when the workers end.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    with Connection(int(sys.argv[1])) as connection:
        shard = Shard(connection.recv())
        load_price_list()
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        try:
            connection.send([])
            serve(connection, shard)
        except (EOFError, ConnectionError):  # The main process was killed.
            shard.receive(Finish())
    # Freeing the window object by object would take seconds.
    os._exit(0)


if __name__ == "__main__":
    main()
