"""Spans from files, folders and standard input."""
