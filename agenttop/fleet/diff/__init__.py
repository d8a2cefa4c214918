"""What changed between two sets of traces, and whether it is more than noise."""
