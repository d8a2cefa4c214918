"""Tokens, prices and dollars."""
