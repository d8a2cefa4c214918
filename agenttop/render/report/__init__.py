"""The report on one trace."""
