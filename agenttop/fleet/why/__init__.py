"""Since when, for which runs, in which operation and by what mechanism a metric got worse."""
