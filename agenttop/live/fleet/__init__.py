"""What needs every run: the totals, the rules over the whole fleet, and the verdicts."""
