"""What a sampler is given, and what it gives."""

from typing import ClassVar, Protocol

import numpy as np

from selfplay.options import Options


class Standings(Protocol):
    """Of a pool's members, oldest first."""

    def scores(self) -> np.ndarray:
        """The agent's recent score against each: a win is 1 and a draw a half."""

    def payoffs(self) -> np.ndarray:
        """[i, j]: half of the lead in return that member i has over member j."""


class Sampler(Options):
    # True if its weights follow the agent's scores, and so change between snapshots.
    follows_scores: ClassVar[bool] = False

    def weights(self, standings: Standings) -> np.ndarray:
        raise NotImplementedError

    def probabilities(self, standings: Standings) -> np.ndarray:
        weights = self.weights(standings)
        total = weights.sum()
        return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))
