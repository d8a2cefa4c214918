"""Typed settings, loaded once and passed in."""
