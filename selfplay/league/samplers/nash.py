"""Policy-space response oracles (Lanctot et al. 2017)."""

import numpy as np

from selfplay.league.samplers.sampler import Sampler, Standings
from selfplay.solvers.matrix_game import equilibrium


class Nash(Sampler):
    """The equilibrium of the snapshots' games against each other: PSRO."""

    def weights(self, standings: Standings) -> np.ndarray:
        payoffs = standings.payoffs()
        # Where all draw, any mixture is an equilibrium; zero weights ask for the even one.
        return equilibrium(payoffs) if payoffs.any() else np.zeros(len(payoffs))
