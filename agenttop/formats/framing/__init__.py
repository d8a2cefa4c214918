"""Cuts bytes into records: decompression, and the borders of JSON, CSV and binary records."""
