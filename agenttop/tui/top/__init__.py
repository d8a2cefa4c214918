"""The screens of `agenttop top`."""
