"""The screen of `agenttop diff`."""
