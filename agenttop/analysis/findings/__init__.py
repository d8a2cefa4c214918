"""The few things worth doing about a trace, each with its evidence and its lever."""
