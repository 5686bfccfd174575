"""Samplers that look only at the order of the snapshots."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.league.samplers.sampler import Sampler, Standings
from selfplay.options import Share


def _newest(count: int, size: int) -> np.ndarray:
    return (np.arange(size) >= size - count).astype(float)


class Latest(Sampler):
    """The newest snapshot: naive self-play."""

    def weights(self, standings: Standings) -> np.ndarray:
        return _newest(1, len(standings.scores()))


class Uniform(Sampler):
    """Each of the newest `recent` share of the pool alike: fictitious self-play."""

    recent: Annotated[Share, Field(gt=0)] = 1.0

    def weights(self, standings: Standings) -> np.ndarray:
        size = len(standings.scores())
        return _newest(max(1, math.ceil(round(self.recent * size, 9))), size)
