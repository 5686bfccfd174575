"""A game as the framework sees it: its environment, its model, its graph, and a seat's turn."""
