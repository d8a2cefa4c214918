"""Planted and real incidents, for the accuracy of `why`."""
