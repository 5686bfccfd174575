"""Players that do not learn. `registry` names the built-in ones."""
