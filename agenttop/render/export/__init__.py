"""Analyses in other tools' formats: one module a format, each yielding its text in pieces."""
