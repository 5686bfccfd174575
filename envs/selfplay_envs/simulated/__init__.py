"""A model for a game whose rules are Python objects that can be stepped."""
