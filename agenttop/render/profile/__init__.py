"""The profile of many traces."""
