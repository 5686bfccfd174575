"""The one loop that plays games: lanes, line-ups, and the tally of results."""
