"""The health of tools, models and resources, for one trace and for the fleet."""
