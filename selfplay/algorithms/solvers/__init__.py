"""Exact computations over a game's graph."""
