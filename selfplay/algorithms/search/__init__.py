"""Looking ahead in a model, which players and learners share."""
