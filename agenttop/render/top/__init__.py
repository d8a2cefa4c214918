"""The live fleet."""
