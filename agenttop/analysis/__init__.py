"""One trace to one immutable result: critical path, slack, phases, cost, trajectory and findings."""
