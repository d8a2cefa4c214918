"""Where a trace's time went: what waited for what, the critical path, and its phases."""
