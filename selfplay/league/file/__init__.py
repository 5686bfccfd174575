"""Reading and checking a league file."""
