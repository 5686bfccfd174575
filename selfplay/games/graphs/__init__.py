"""Small games, held whole in arrays."""
