"""Finds the model calls, tool calls and agents among a trace's spans."""
