"""A conversation as text, Markdown and JSON."""
