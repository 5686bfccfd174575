"""A local worker's first steps. This module imports nothing slow, so that they come at once."""

import contextlib
import os
import signal
import threading
from multiprocessing.connection import Connection

from selfplay.importing import import_for_good


def start_worker(lifeline: Connection) -> None:
    """Nothing is sent down this pipe. Any system closes its other end when the parent dies."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Ctrl-C reaches the whole process group; the parent alone acts on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_for_good("selfplay.runtime.jobs.slices")
