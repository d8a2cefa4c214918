"""The program of a worker process: one shard, fed through the socket whose descriptor is the only argument."""

import gc
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from agenttop.analysis.cost.prices import load_price_list
from agenttop.live.messages import Finish, ShardMessage
from agenttop.live.traces.shard import Shard

# While there is a backlog, events are sent and messages are looked for this often.
_TURN_S = 0.01
# Nearly all that a shard builds lives on and holds no cycle, so frequent collections only cost time.
_ALLOCATIONS_PER_COLLECTION = 200_000


def serve(connection: "Connection[object, ShardMessage]", shard: Shard) -> None:
    while True:
        while not shard.has_backlog or connection.poll():
            shard.receive(message := connection.recv())
            _send_events(connection, shard)
            if isinstance(message, Finish):
                return
        turn_ends = time.monotonic() + _TURN_S
        while shard.has_backlog and time.monotonic() < turn_ends:
            shard.read_next()
        _send_events(connection, shard)


def _send_events(connection: "Connection[object, ShardMessage]", shard: Shard) -> None:
    if events := shard.take_events():
        connection.send(events)


def main() -> None:
    # The socket closes when the main process ends, however it ends.
    with Connection(int(sys.argv[1])) as connection, suppress(EOFError, ConnectionError):
        shard = Shard(connection.recv())
        load_price_list()
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        connection.send([])
        serve(connection, shard)


if __name__ == "__main__":
    main()
