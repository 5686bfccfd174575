"""Running a league's jobs on workers, and filing what comes back."""
