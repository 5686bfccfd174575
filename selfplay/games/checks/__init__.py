"""Sample games: what they show of a game, and what they show to be wrong with it."""
