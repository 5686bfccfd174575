"""A league, from its `file`, through its `schedule`, `training` and `jobs`, to its `runs`."""
