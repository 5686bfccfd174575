"""Prioritised fictitious self-play (Vinyals et al. 2019, AlphaStar)."""

from typing import ClassVar

import numpy as np

from selfplay.league.samplers.sampler import Sampler, Standings


class Hard(Sampler):
    """Those that the agent scores least against: (1 - score) squared."""

    follows_scores: ClassVar[bool] = True

    def weights(self, standings: Standings) -> np.ndarray:
        return (1 - standings.scores()) ** 2


class Even(Sampler):
    """Those that match the agent evenly: score times (1 - score)."""

    follows_scores: ClassVar[bool] = True

    def weights(self, standings: Standings) -> np.ndarray:
        scores = standings.scores()
        return scores * (1 - scores)
