"""Learners, one algorithm a module. `registry` names the built-in ones."""
