"""The fixed preference for cells of C. Bauckhage's reinforcement learning lectures."""

from typing import Self

import numpy as np
from pydantic import model_validator

from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Number, Options
from selfplay.players.greedy import weigh_greatest
from selfplay.players.policy import Policy
from selfplay_envs.board import PLAYABLE
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Bytes, Floats, IntGrid, Ints, Native, kernel


class _WinnersCells(Native):
    """Counts how often the winner of random games holds each cell.

    A game is played in all its symmetric images at once, so that like cells tie exactly.
    """

    model: Model
    random: Random
    states: IntGrid  # [symmetry]
    legal: Ints
    cells: Bytes
    counts: Floats

    def __init__(self, model: Model) -> None:
        self.model = model
        self.random = Random(0, "weighted")
        self.states = np.zeros((len(model.action_maps), model.words), np.int64)
        self.legal = np.zeros(model.width, np.int64)
        self.cells = np.zeros(model.board.size, np.int8)
        self.counts = np.zeros(len(self.cells))

    @kernel
    def add_game(self) -> None:
        model, states, cells = self.model, self.states, self.cells
        for image in range(len(states)):
            model.start(states[image])
        while model.mover(states[0]) != OVER:
            action = self.legal[self.random.below(model.legal(states[0], self.legal))]
            for image in range(len(states)):
                model.advance(states[image], model.action_maps[image, action], states[image])
        for image in range(len(states)):
            model.board.cells(states[image], cells)
            for cell in range(len(cells)):
                if cells[cell] < PLAYABLE and model.score(states[image], cells[cell]) > 0.0:
                    self.counts[cell] += 1


def learn_weights(model: Model, games: int) -> Floats:
    """Each cell's share of the winners' stones. The games are the same on every call."""
    cells_held = _WinnersCells(model)
    for _ in range(games):
        cells_held.add_game()
    return cells_held.counts / max(cells_held.counts.sum(), 1)


class WeightedOptions(Options):
    weights: list[Number] | None = None
    games: Count = 10_000  # to learn from, when no weights are given

    @model_validator(mode="after")
    def _given_or_learned(self) -> Self:
        if self.weights is not None and "games" in self.model_fields_set:
            raise ValueError("give weights, or games to learn them from, but not both")
        return self


class Weighted(Policy):
    """Takes the heaviest free cell, by given weights or by weights learned from random games."""

    Options = WeightedOptions

    weights: Floats
    by_cell: bool  # else by action, which in Connect Four is a column

    def __init__(self, game: Game, options: WeightedOptions) -> None:
        game.require_lines("weighted")
        model, cells = game.model, game.model.board.size
        if options.weights is None:
            self.weights = learn_weights(model, options.games)
        elif len(options.weights) in (cells, model.actions):
            self.weights = np.array(options.weights, np.float64)
        else:
            by_action = (
                "" if cells == model.actions else f", or {model.actions}, one for each action"
            )
            raise SpecError(
                f"weights: give {cells} numbers, one for each cell, row by row{by_action}; "
                f"got {len(options.weights)}"
            )
        self.by_cell = len(self.weights) == cells

    @kernel
    def weigh(self, turn: Turn) -> None:
        position = turn.position
        for choice in range(position.count):
            action = position.legal[choice]
            place = turn.model.board.cell_taken(position.state, action) if self.by_cell else action
            turn.values[choice] = self.weights[place]
        weigh_greatest(turn)
