"""What searches found, kept for a network to learn: a policy and returns for each position."""

import math
from typing import Any, NamedTuple

import numpy as np

from selfplay.algorithms.neural.replay import Column, Replay, row_bytes
from selfplay.arrays import Arrays, require
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.players.batch import Batch
from selfplay_envs.native import (
    ByteGrid,
    Bytes,
    Floats,
    Ints,
    Native,
    SingleGrid,
    Singles,
    inline,
    kernel,
)

_USUAL_ROWS, _USUAL_BYTES = 300_000, 2**26
# A probability is kept in one byte as its square root, so that small ones keep their precision.
_CERTAIN, _ILLEGAL = 127, -1
_NONE = -1
_FRESH_SHARE = 0.3  # of all the examples so far; the others came from much weaker searches


class Sample(NamedTuple):
    """Of arrays, or of tensors."""

    observation: Any
    mask: Any
    seat: Any
    policy: Any
    returns_to_go: Any  # [row, place]: rewards, of the mover and then round the table


def _columns(game: Game, observation_bytes: int) -> dict[str, Column]:
    return {
        "observation": Column(np.int8, (observation_bytes,)),
        "seat": Column(np.int8, (), 0, game.seats - 1),
        "policy": Column(np.int8, (game.actions,), _ILLEGAL),
        "returns_to_go": Column(np.float32, (game.seats,)),
    }


class Examples(Native):
    """A move is an example at once, with its search's values. The end of its game refines them.

    So games under way need no memory of their own, however long they are.
    """

    added: int  # example n is in row n % capacity
    trace: float  # lambda
    packs_bits: bool
    batch: Batch  # of one row
    shown: Singles
    shown_bytes: Bytes
    latest: Ints  # [lane] -> the number of the last example of its game
    # [row]:
    observation: ByteGrid
    seat: Bytes
    policy: ByteGrid
    returns_to_go: SingleGrid
    # [row], needed only until its game ends:
    earlier: Ints  # the number of that game's example before it
    was_random: Bytes  # so that what followed says nothing about the search's own move
    paid: SingleGrid  # [row, seat]

    def __init__(self, game: Game, capacity: int | None, lanes: int, trace: float) -> None:
        self.batch, self.trace = Batch(Flattener(game), game.actions), trace
        self.batch.add_row()
        self.entry_orders = game.model.entry_orders
        self.action_orders = game.model.action_maps.argsort()
        self.shown = self.batch.observations[0]
        self.shown_bytes = self.shown.view(np.int8)
        self.packs_bits = game.model.has_planes and game.model.observes_bits
        columns = _columns(game, -(-len(self.shown) // 8) if self.packs_bits else self.shown.nbytes)
        usual = min(_USUAL_ROWS, max(_USUAL_BYTES // row_bytes(columns), 16 * lanes))
        self.replay = Replay(columns, capacity or usual, game.limits)
        for name, array in self.replay.arrays.items():
            setattr(self, name, array)
        self.latest = np.full(lanes, _NONE)
        self.earlier = np.zeros(len(self.seat), np.int64)
        self.was_random, self.paid = np.zeros_like(self.seat), np.zeros_like(self.returns_to_go)

    @inline
    def _keep_observation(self, turn: Turn, kept: Bytes) -> None:
        self.batch.write_observation(turn, 0)
        for index in range(len(kept)):
            kept[index] = 0 if self.packs_bits else self.shown_bytes[index]
        if self.packs_bits:
            for entry in range(len(self.shown)):
                kept[entry >> 3] |= int(self.shown[entry]) << (entry & 7)

    @kernel
    def add(self, turn: Turn, policy: Floats, returns: Floats, is_random: bool) -> None:
        """`policy` is by choice, and `returns` by seat and for the whole game."""
        row, position, seats = self.added % len(self.seat), turn.position, len(returns)
        self._keep_observation(turn, self.observation[row])
        for action in range(turn.actions):
            self.policy[row, action] = _ILLEGAL
        for choice in range(position.count):
            self.policy[row, position.legal[choice]] = round(_CERTAIN * math.sqrt(policy[choice]))
        for seat in range(seats):
            self.paid[row, seat] = paid = position.score(seat)
            self.returns_to_go[row, (seat - turn.seat) % seats] = returns[seat] - paid
        self.seat[row], self.was_random[row] = turn.seat, is_random
        self.earlier[row], self.latest[turn.lane] = self.latest[turn.lane], self.added
        self.added += 1

    @kernel
    def close(self, turn: Turn) -> None:
        """The game is over: give its examples their lambda-returns.

        A truncated game has no outcome, so it is bootstrapped from its last search.
        """
        seats, capacity = len(turn.position.scores), len(self.seat)
        for seat in range(seats):
            number, outcome = self.latest[turn.lane], turn.position.score(seat)
            is_known = not turn.truncated
            while number >= max(0, self.added - capacity):
                row = number % capacity
                place, paid = (seat - self.seat[row]) % seats, self.paid[row, seat]
                trace = self.trace if is_known and not self.was_random[row] else 0.0
                is_known = True
                outcome = trace * outcome + (1.0 - trace) * (paid + self.returns_to_go[row, place])
                self.returns_to_go[row, place] = outcome - paid
                number = self.earlier[row]
        self.latest[turn.lane] = _NONE

    def _observations(self, kept: np.ndarray) -> np.ndarray:
        if not self.packs_bits:
            return kept.view(np.float32)
        return np.unpackbits(kept.view(np.uint8), 1, len(self.shown), "little")

    def sample(self, count: int, symmetric: bool, generator: np.random.Generator) -> Sample:
        """With replacement, and if `symmetric` under each of the game's symmetries in turn."""
        self.replay.added = self.added
        rows = self.replay.sample(count, generator, math.ceil(self.added * _FRESH_SHARE))
        seen, codes = self._observations(rows["observation"]), rows["policy"]
        images = len(self.entry_orders) if symmetric else 1
        for symmetry in range(1, images):
            share = slice(symmetry, None, images)
            seen[share] = seen[share][:, self.entry_orders[symmetry]]
            codes[share] = codes[share][:, self.action_orders[symmetry]]
        mask = codes != _ILLEGAL
        # The small term is for a policy spread so thinly that every code is 0.
        policy = (np.square(codes, dtype=np.float32) + np.float32(1e-6)) * mask
        policy /= policy.sum(1, keepdims=True)
        seat = rows["seat"].astype(np.int64)
        return Sample(
            seen.astype(np.float32, copy=False), mask, seat, policy, rows["returns_to_go"]
        )

    def export(self) -> Arrays:
        self.replay.added = self.added
        return self.replay.export()

    def restore(self, arrays: Arrays) -> None:
        self.replay.restore(arrays)
        self.added, self.latest[:] = self.replay.added, _NONE
        rows = slice(len(self.replay))
        require((self.policy[rows] != _ILLEGAL).any(1).all(), "an example has no legal action")
        seen = self._observations(self.observation[rows])
        require(self.packs_bits or np.isfinite(seen).all(), "an observation is not finite")
