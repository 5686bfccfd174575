"""Whom an agent plays: opponents, pools and their samplers."""
