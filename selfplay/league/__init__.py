"""A league: its file, the training of one agent and seed, and the running of them all."""
