"""Tables over recorded games: a row for each game, from the side of a player called "a"."""

from functools import lru_cache

import numpy as np
import pandas as pd

from selfplay.errors import SpecError
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Bytes, IntGrid, Ints, Native, inline, kernel

_COUNTS = {"win": "wins", "draw": "draws", "loss": "losses"}
_OPENINGS = 500
_WRONG_GAME = "these games were not played by these rules; give their game as env"


def tally(games: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each group's results. A cooperative game has only returns."""
    counts = _COUNTS if "result" in games else {}
    if counts and (games["result"] == "cut short").any():
        counts = counts | {"cut short": "cut_short"}
    marked = games.assign(**{count: games["result"] == name for name, count in counts.items()})
    return marked.groupby(by, as_index=False).agg(
        games=("reward", "size"),
        **{count: (count, "sum") for count in counts.values()},
        mean_return=("reward", "mean"),
    )


def sets(games: pd.DataFrame, size: int) -> pd.DataFrame:
    return tally(games.assign(set=np.arange(len(games)) // size + 1), ["set"])


def _seats(games: pd.DataFrame, model: Model) -> Ints:
    seats = np.array(games["seat"], np.int64)
    if seats.max() >= model.seats:
        raise SpecError(
            f"this game has the seats 0 to {model.seats - 1}, and a row has seat {seats.max()}; "
            "give the game that was played as env"
        )
    return seats


@lru_cache(maxsize=1)  # a command or a plot asks before the table does
def opens_in_order(model: Model) -> bool:
    """Whether seat N makes move N, as far as random openings show. Records do not say who moved."""
    random = np.random.default_rng(0)
    for _ in range(_OPENINGS):
        position, seat = model.position(), 0
        while position.mover != OVER and seat < model.seats:
            if position.mover not in (CHANCE, seat):
                return False
            seat += position.mover == seat
            model.play(position, int(random.integers(position.count)))
    return True


def first_moves(games: pd.DataFrame, model: Model) -> pd.DataFrame:
    """For a game that `opens_in_order`.

    A record holds only a's return, so b has rows only where its own follows from that.
    """
    own = games.filter(["result", "reward", "actions"]).assign(
        player="a", seat=_seats(games, model)
    )
    sides = [own]
    if model.seats == 2 and model.zero_sum:
        results = own["result"].replace({"win": "loss", "loss": "win"})
        sides.append(
            own.assign(player="b", seat=1 - own["seat"], result=results, reward=-own["reward"])
        )
    moves = pd.concat(sides, ignore_index=True)
    moves["action"] = [
        actions[seat] if len(actions) > seat else -1
        for actions, seat in zip(moves["actions"], moves["seat"], strict=True)
    ]
    if moves["action"].max() >= model.actions:
        raise SpecError(_WRONG_GAME)
    return tally(moves[moves["action"] >= 0], ["player", "seat", "action"])


class _Replayer(Native):
    """Counts the lines that are held at the end of games."""

    model: Model
    state: Ints
    legal: Ints
    cells: Bytes
    counts: IntGrid  # [2 * player + seat, line], where player 0 is a

    def __init__(self, model: Model) -> None:
        self.model = model
        self.state = np.zeros(model.words, np.int64)
        self.legal = np.zeros(model.width, np.int64)
        self.cells = np.zeros(model.board.size, np.int8)
        self.counts = np.zeros((4, len(model.board.lines)), np.int64)

    @inline
    def _is_legal(self, action: int) -> bool:
        found = False
        if self.model.mover(self.state) != OVER:
            for choice in range(self.model.legal(self.state, self.legal)):
                found |= self.legal[choice] == action
        return found

    @inline
    def _count_lines(self, seat_of_a: int) -> None:
        lines = self.model.board.lines
        self.model.board.cells(self.state, self.cells)
        for seat in range(2):
            for line in range(len(lines)):
                held = True
                for cell in lines[line]:
                    held &= self.cells[cell] == seat
                self.counts[2 * (seat != seat_of_a) + seat, line] += held

    @kernel
    def replay(self, seats: Ints, starts: Ints, actions: Ints) -> bool:
        """Returns False at a game that is not a whole game under these rules."""
        for game in range(len(seats)):
            self.model.start(self.state)
            for move in range(starts[game], starts[game + 1]):
                if not self._is_legal(actions[move]):
                    return False
                self.model.advance(self.state, actions[move], self.state)
            if self.model.mover(self.state) != OVER:
                return False
            self._count_lines(seats[game])
        return True


def line_names(model: Model) -> list[str]:
    """R for along a row, C for down a column and D for diagonal, each numbered from 1."""
    rows, columns = np.divmod(model.board.lines, model.board.columns)
    straight = [rows[:, 0] == rows[:, -1], columns[:, 0] == columns[:, -1]]
    letters = pd.Series(np.select(straight, ["R", "C"], "D"))
    return (letters + (letters.groupby(letters).cumcount() + 1).astype(str)).tolist()


def winning_lines(games: pd.DataFrame, model: Model) -> pd.DataFrame:
    """A row for each line, for each player in each seat that it held."""
    replayer, seats = _Replayer(model), _seats(games, model)
    starts = np.cumsum([0, *map(len, games["actions"])])
    if not replayer.replay(
        seats, starts, np.concatenate(games["actions"].tolist()).astype(np.int64)
    ):
        raise SpecError(_WRONG_GAME)
    lines = {
        "line": line_names(model),
        "cells": [" ".join(map(str, line)) for line in model.board.lines],
    }
    tables = [
        pd.DataFrame(
            {"player": player, "seat": seat, **lines, "wins": replayer.counts[2 * b + seat]}
        )
        for b, player in enumerate("ab")
        for seat in (0, 1)
        if (seats == seat ^ b).any()
    ]
    return pd.concat(tables, ignore_index=True)
