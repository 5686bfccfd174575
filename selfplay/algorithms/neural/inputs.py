"""The rows that a network reads: observations, masks by part, and recurrent states."""

import numpy as np

from selfplay.algorithms.neural.actions import ActionLayout
from selfplay.games.flat import Flattener
from selfplay.games.turn import Turn
from selfplay.players.batch import Batch
from selfplay_envs.native import SingleGrid, Singles, inline, interpreted, kernel


class NetworkBatch(Batch):
    columns = (*Batch.columns, "hidden")

    layout: ActionLayout
    hidden: SingleGrid  # [row]: the seat's recurrent state before this turn; it may have no width

    def __init__(
        self,
        flattener: Flattener,
        actions: int,
        layout: ActionLayout,
        memory: int,
        hidden: int,
    ) -> None:
        super().__init__(flattener, actions, memory=memory)
        self.layout, self.masks = layout, np.zeros((0, layout.size), np.int8)
        self.hidden = np.zeros((0, hidden), np.float32)

    @interpreted
    def _mask_unnumbered(self, turn: Turn, row: int) -> None:
        self.layout.mask_unnumbered(turn, self.masks[row])

    @kernel
    def write(self, turn: Turn, row: int) -> None:
        self.write_observation(turn, row)
        if self.layout.is_whole:
            self.write_mask(turn, row)
        elif len(turn.parts) and not turn.over:
            self._mask_unnumbered(turn, row)
        else:
            self.layout.mask_parts(turn, self.masks[row])
        size = self.hidden.shape[1]
        if size > turn.hidden.shape[1]:
            turn.widen_hidden(size)
        for unit in range(size):
            self.hidden[row, unit] = turn.hidden[turn.moves & 1, unit]

    @inline
    def weigh(self, turn: Turn, answer: Singles) -> None:
        """`answer` is the network's policy, followed by the seat's next recurrent state."""
        self.layout.weigh(turn, answer)
        size = self.hidden.shape[1]
        for unit in range(size):
            turn.hidden[~turn.moves & 1, unit] = answer[len(answer) - size + unit]
