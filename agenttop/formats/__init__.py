"""Bytes to spans and spans to OTLP: one module a format, detected by content."""
