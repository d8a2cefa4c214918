"""The state and the rules of each trace. A shard holds some of the traces, and knows nothing of the others."""
