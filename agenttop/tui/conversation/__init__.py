"""A session in words, turn by turn."""
