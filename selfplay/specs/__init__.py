"""Turns specs into games, learners and policies."""
