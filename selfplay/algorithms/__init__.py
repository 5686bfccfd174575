"""How agents learn, search and solve. `registry` names the learners."""
