"""Many traces: the live window, alert rules, actions, profile and diff."""
