"""Where the shards run: in this process, or in worker processes that each take a share of the trace ids."""
