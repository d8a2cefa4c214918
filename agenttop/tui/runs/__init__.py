"""The Runs view, which is the screen of `agenttop list`."""
