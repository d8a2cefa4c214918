"""The Overview, which is the screen of `agenttop why`."""
