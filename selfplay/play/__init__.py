"""Games for people to see: played against an agent in a terminal or a browser, or recorded."""
