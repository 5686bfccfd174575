"""Running a league: its jobs, the folder that they fill, and the files in it."""
