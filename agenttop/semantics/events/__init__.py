"""Facts that only events hold, such as joined log records, turned into ordinary attributes and spans."""
