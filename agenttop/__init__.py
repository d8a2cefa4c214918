"""agenttop: where an AI agent's time and money went. The functions for scripts are in `agenttop.api`."""

__version__ = "0.2.0"
