"""How good a policy is: computed where the game has a graph, and sampled elsewhere."""
