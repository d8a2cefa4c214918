"""A comparison."""
