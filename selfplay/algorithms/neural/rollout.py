"""Plays a network's turns in batches, and records them as trajectories."""

from collections.abc import Callable

import numpy as np

from selfplay.algorithms.neural.central import CentralView
from selfplay.algorithms.neural.inputs import NetworkBatch
from selfplay.algorithms.neural.replay import Column, row_bytes
from selfplay.algorithms.neural.trajectories import OPEN, TERMINATED, States, Trajectories
from selfplay.arrays import Arrays, checked, require
from selfplay.games.index import ABSENT, Index, enlarged
from selfplay.games.turn import InferenceQueue, Turn
from selfplay.players.policy import WAIT, sample
from selfplay_envs.native import Ints, Native, SingleGrid, Singles, inline, interpreted, kernel

# Gives each state's answer, which is its policy and next recurrent state, and its value.
Infer = Callable[[States], tuple[np.ndarray, np.ndarray]]

_UNCACHED = 0  # in place of a key
_STATE_BITS = 32  # a ticket holds its state, and above that the number of the rollout


class Rollout(Native):
    """The steps since the last update, and the states in which they were taken.

    A turn adds its state and waits until `serve` has had the network answer it. The network changes
    only between rollouts, so a state that repeats can reuse its answer without waiting.
    """

    size: int  # it is full once so many steps are complete
    epsilon: float  # the chance of a random move
    skip_forced: float  # the chance that a turn with one legal move is left out of its trajectory
    seats: int
    number: int  # of earlier rollouts
    round: int  # the queue's, when it last joined that
    # States:
    batch: NetworkBatch
    caches: bool
    sees_centrally: bool
    cache: Index
    cached: Ints  # [row of the cache] -> its state
    answered: int  # so many of the first states have their answer and value
    answers: SingleGrid
    values: Singles
    central: SingleGrid
    # Steps:
    count: int
    complete: int
    latest: Ints  # [lane * seats + seat] -> its last step in the game under way, or below 0
    state: Ints
    action: SingleGrid
    log_probability: Singles
    reward: Singles
    following: Ints

    def __init__(
        self,
        batch: NetworkBatch,
        infer: Infer,
        size: int,
        lanes: int,
        caches: bool,
        central: CentralView | None,
    ) -> None:
        """It `caches` only if a position's key decides all that the network reads."""
        layout, hidden = batch.layout, batch.hidden.shape[1]
        self.batch, self._infer, self.size, self.caches = batch, infer, size, caches
        self._central, self.sees_centrally = central, central is not None
        self.seats = len(layout.sizes)
        self.latest, self.cache = np.full(lanes * self.seats, OPEN), Index()
        self._batch_columns = {
            "inputs": Column(batch.inputs.dtype, batch.inputs.shape[1:]),
            "masks": Column(np.int8, (layout.size,), 0, 1),
            "seats": Column(np.int64, (), 0, self.seats - 1),
            "keys": Column(np.int64),
            "hidden": Column(np.float32, (hidden,)),
        }
        self._state_columns = {
            "central": Column(np.float32, (central.size if central else 0,)),
            "answers": Column(np.float32, (layout.size + hidden,)),
            "values": Column(np.float32),
        }
        self._step_columns = {
            "state": Column(np.int64, (), 0),
            "action": Column(np.float32, (layout.parts,)),
            "log_probability": Column(np.float32),
            "reward": Column(np.float32),
            "following": Column(np.int64, (), OPEN),
        }
        for name, column in (self._state_columns | self._step_columns).items():
            setattr(self, name, np.zeros((0, *column.shape), column.dtype))
        self.cached = np.zeros(0, np.int64)

    @property
    def most_bytes(self) -> int:
        columns = self._batch_columns | self._state_columns | self._step_columns
        return (self.size + 3 * len(self.latest)) * row_bytes(columns)

    @inline
    def is_full(self) -> bool:
        return self.complete >= self.size

    @kernel
    def move(self, turn: Turn) -> int:
        """As `Actor.move`. Once it is full, every turn waits until it has been taken."""
        if not turn.waiting and self._skips_forced_move(turn):
            self._credit_reward(turn)
            return 0
        if turn.waiting and turn.ticket >> _STATE_BITS == self.number:
            state = turn.ticket & (1 << _STATE_BITS) - 1
        elif self.is_full():
            return self._wait(turn, -1)
        else:
            state = self._state_of(turn)
            if state >= self.answered:
                return self._wait(turn, self.number << _STATE_BITS | state)
        turn.waiting, count = False, turn.position.count
        self.batch.weigh(turn, self.answers[state])
        if self.epsilon:
            for choice in range(count):
                turn.weights[choice] += self.epsilon * (1.0 / count - turn.weights[choice])
        choice, step = sample(turn.weights, count, turn.random), self._add_step(turn, state)
        self.log_probability[step] = self.batch.layout.record(
            turn, choice, self.answers[state], self.action[step]
        )
        return choice

    @kernel
    def finish(self, turn: Turn) -> None:
        """A truncated trajectory gains an open step, from whose value it is bootstrapped."""
        if not turn.truncated:
            self._link(turn, TERMINATED)
        elif turn.moves and not turn.interrupted:
            self._add_step(turn, self._add_state(turn, _UNCACHED))
        self.latest[turn.lane * self.seats + turn.seat] = OPEN

    @inline
    def _skips_forced_move(self, turn: Turn) -> bool:
        is_forced = turn.position.count == 1 and not len(turn.parts)
        return is_forced and self.skip_forced > 0 and turn.random.uniform() < self.skip_forced

    @inline
    def _wait(self, turn: Turn, ticket: int) -> int:
        if self.round != turn.queue.round:
            self._join(turn.queue)
        turn.waiting, turn.ticket = True, ticket
        return WAIT

    @interpreted
    def _join(self, queue: InferenceQueue) -> None:
        self.round = queue.round
        queue.pending.append(self)

    @inline
    def _state_of(self, turn: Turn) -> int:
        key = turn.position.key if self.caches else _UNCACHED
        row = ABSENT if key == _UNCACHED else self.cache.find(key)
        return self._add_state(turn, key) if row == ABSENT else self.cached[row]

    @kernel
    def _add_state(self, turn: Turn, key: int) -> int:
        state = self.batch.add_row()
        if state >= len(self.answers):
            self._grow_states()
        self.batch.write(turn, state)
        if self.sees_centrally:
            self._write_central(turn, state)
        self._cache_state(state, key)
        return state

    @inline
    def _cache_state(self, state: int, key: int) -> None:
        self.batch.keys[state] = key
        if key != _UNCACHED:
            row = self.cache.add(key)
            self.cached[row] = state

    @interpreted
    def _write_central(self, turn: Turn, state: int) -> None:
        assert self._central is not None
        self._central.write(turn, self.central[state])

    @inline
    def _credit_reward(self, turn: Turn) -> int:
        """Add the turn's reward to its seat's last step. Gives that seat's place in `latest`."""
        place = turn.lane * self.seats + turn.seat
        if not turn.moves:
            self.latest[place] = OPEN
        elif self.latest[place] >= 0:
            self.reward[self.latest[place]] += turn.reward
        return place

    @inline
    def _link(self, turn: Turn, following: int) -> None:
        """Complete the seat's last step, now that what follows it is known."""
        place = self._credit_reward(turn)
        if self.latest[place] >= 0:
            self.following[self.latest[place]] = following
            self.complete += 1
        self.latest[place] = following

    @inline
    def _add_step(self, turn: Turn, state: int) -> int:
        step = self.count
        if step == len(self.state):
            self._grow_steps()
        self.count += 1
        self.state[step], self.following[step] = state, OPEN
        self.reward[step] = self.log_probability[step] = 0.0
        for part in range(self.action.shape[1]):
            self.action[step, part] = 0.0
        self._link(turn, step)
        return step

    @interpreted
    def _grow_states(self) -> None:
        for name in (*self._state_columns, "cached"):
            setattr(self, name, enlarged(getattr(self, name), len(self.batch.seats)))

    @interpreted
    def _grow_steps(self) -> None:
        for name in self._step_columns:
            setattr(self, name, enlarged(getattr(self, name), 2 * self.count + 256))

    def _by_state(self) -> Arrays:
        """Every array that has a row for each state."""
        arrays = {name: getattr(self.batch, name) for name in self._batch_columns}
        return arrays | {name: getattr(self, name) for name in self._state_columns}

    def _copy_steps(self) -> Arrays:
        return {name: getattr(self, name)[: self.count].copy() for name in self._step_columns}

    def _states(self, rows: slice) -> States:
        view = self.batch.view(rows)
        return States(*view[:3], self.batch.hidden[rows], self.central[rows])

    def serve(self) -> None:
        """Have the network answer the new states."""
        new = slice(self.answered, self.batch.count)
        if new.start < new.stop:
            self.answers[new], self.values[new] = self._infer(self._states(new))
        self.answered = new.stop

    def take(self) -> Trajectories:
        """All that it holds. It keeps only the last step of each trajectory that goes on."""
        self.serve()
        steps = self._copy_steps()
        states = States(*map(np.copy, self._states(slice(self.batch.count))))
        taken = Trajectories(states, value=self.values[steps["state"]], **steps)

        going_on = np.flatnonzero(self.latest >= 0)
        kept = self.latest[going_on]
        kept_states, places = np.unique(steps["state"][kept], return_inverse=True)
        first = slice(len(kept_states))
        for array in self._by_state().values():
            array[first] = array[kept_states]
        for name, column in steps.items():
            getattr(self, name)[: len(kept)] = column[kept]
        self.state[: len(kept)], self.latest[going_on] = places, np.arange(len(kept))
        self.batch.keys[first] = _UNCACHED
        self.cache.clear()
        self.count, self.batch.count = len(kept), len(kept_states)
        self.complete, self.answered, self.number = 0, 0, self.number + 1
        return taken

    def export(self) -> Arrays:
        """Between games. An empty rollout has no arrays."""
        if not self.count:
            return {}
        arrays = {name: each[: self.batch.count].copy() for name, each in self._by_state().items()}
        for name in "answers", "values":  # these rows still hold what an earlier rollout left
            arrays[name][self.answered :] = 0
        return arrays | self._copy_steps() | {"answered": np.array(self.answered)}

    def restore(self, arrays: Arrays) -> None:
        self.cache.clear()
        self.latest[:] = OPEN
        self.count = self.complete = self.batch.count = self.answered = 0
        if not arrays:
            return
        states = len(checked(arrays, "seats", np.int64, (None,)))
        steps = len(checked(arrays, "state", np.int64, (None,), 0, states - 1))
        while len(self.batch.seats) < states:
            self.batch.grow()
        self._grow_states()
        columns = self._batch_columns | self._state_columns
        for name, array in self._by_state().items():
            array[:states] = columns[name].checked(arrays, name, states)
        for name, column in self._step_columns.items():
            setattr(self, name, column.checked(arrays, name, steps))
        self._require_sound(states, steps)
        self.answered = int(checked(arrays, "answered", np.int64, (), 0, states))
        self.count, self.batch.count = steps, states
        self.complete = int(np.count_nonzero(self.following != OPEN))
        for state, key in enumerate(self.batch.keys[:states].tolist()):
            self._cache_state(state, key)

    def _require_sound(self, states: int, steps: int) -> None:
        after, batch = self.following, self.batch
        leads_on = (after < 0) | ((after > np.arange(steps)) & (after < steps))
        require(leads_on.all(), "its stored moves do not follow each other")
        require(batch.masks[:states].any(1).all(), "a stored turn has no legal action")
        sizes = batch.layout.sizes[batch.seats[self.state]]
        is_known = (self.action >= 0) & (self.action < sizes)
        require((is_known | (sizes == 0)).all(), "a stored move is no action")
