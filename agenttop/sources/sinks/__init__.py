"""Where spans and results are written or sent."""
