"""Jaeger and Tempo: reaching them, searching them and fetching traces."""
