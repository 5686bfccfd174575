"""A person's games against a player, and the server that offers them in a browser."""
