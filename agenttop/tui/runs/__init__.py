"""Screens that lead to a trace: the picker for a file, and the search of a backend."""
