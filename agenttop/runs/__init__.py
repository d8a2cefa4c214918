"""One analysis to one summary, and finding summaries and traces in any source."""
