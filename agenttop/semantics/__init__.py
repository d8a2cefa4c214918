"""Attributes to typed model calls, tool calls and agents."""
