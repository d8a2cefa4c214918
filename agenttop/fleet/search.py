"""Moved to `agenttop.runs`."""

from agenttop.runs.filters import Filters
from agenttop.runs.search import search_backend, why_nothing

__all__ = ["Filters", "search_backend", "why_nothing"]
