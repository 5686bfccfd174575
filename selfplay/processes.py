"""What every child process does first. It imports nothing slow, so that this comes at once."""

import contextlib
import os
import signal
import threading
from multiprocessing.connection import Connection

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def follow_parent(lifeline: Connection) -> None:
    """End this process when its parent ends, and leave Ctrl-C to the parent.

    Nothing is sent down the lifeline. Any system closes its other end when the parent dies.
    """

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
