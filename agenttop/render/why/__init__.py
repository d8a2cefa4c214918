"""The answer of `agenttop why`, in words and as JSON."""
