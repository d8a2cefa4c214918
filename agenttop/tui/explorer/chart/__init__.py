"""The waterfall and the flame view."""
