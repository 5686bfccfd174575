"""The training of one agent from one seed, by our learners or by an outside trainer."""
