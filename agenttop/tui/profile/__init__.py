"""The screen of `agenttop profile`."""
