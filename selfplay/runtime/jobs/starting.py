"""A local worker's first steps. This module imports nothing slow, so that they come at once."""

from multiprocessing.connection import Connection

from selfplay.importing import import_for_good
from selfplay.processes import follow_parent


def start_worker(lifeline: Connection) -> None:
    follow_parent(lifeline)
    import_for_good("selfplay.runtime.jobs.slices")
