"""Screens and widgets. They draw results and compute nothing."""
