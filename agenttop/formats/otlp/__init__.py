"""OpenTelemetry's own format, read and written."""
