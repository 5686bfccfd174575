"""The two loops that play games, and the arena that both of them drive."""
