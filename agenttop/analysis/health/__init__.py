"""How well the tools, models, shared resources and instrumentation work."""
