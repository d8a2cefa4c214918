"""`agenttop run`: a command started under the alert rules."""
