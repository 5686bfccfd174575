"""Which device a league lets a network use. This module does not import PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The number of the job that is being built, or None while a league is only planned.
JOB: ContextVar[int | None] = ContextVar("job", default=0)


@contextmanager
def job_number(number: int | None) -> Iterator[None]:
    """Networks made inside this take turns, by this number, at the machine's GPUs.

    With None they stay on the CPU and no GPU is looked for. A login node may have none, and a
    process that has touched one can no longer fork.
    """
    token = JOB.set(number)
    try:
        yield
    finally:
        JOB.reset(token)
