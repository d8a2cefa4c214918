"""The explorer: one trace, from its findings down to a span."""
