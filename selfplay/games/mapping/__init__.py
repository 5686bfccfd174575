"""Turns someone else's small, deterministic game into a graph, by playing it."""
