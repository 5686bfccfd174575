"""`model = "copy"`: a model made of copies of a live environment."""
