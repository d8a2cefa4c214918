"""Immutable spans and traces, in integer nanoseconds, and the vocabulary that every layer shares."""
