"""Intervals and tests over seeds, and their conclusions in words."""
