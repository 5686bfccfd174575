"""An OpenSpiel game under way, with a simultaneous round played seat by seat."""

import math
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np
import pyspiel
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

from selfplay_envs.bits import scramble
from selfplay_envs.errors import GameError
from selfplay_envs.model import CHANCE, OVER, observation_key
from selfplay_envs.openspiel.resampling import resample

_MOVERS = {int(pyspiel.PlayerId.CHANCE): CHANCE, int(pyspiel.PlayerId.TERMINAL): OVER}
_SIMULTANEOUS = int(pyspiel.PlayerId.SIMULTANEOUS)
_NO_ACTIONS = np.zeros(0, np.int64)
_NO_MOVE = 0  # what OpenSpiel expects of a seat that sits a round out


def game_types(name: str) -> dict[str, pyspiel.GameType]:
    """Those written in Python are slow to import, so they are added only for another name."""
    if name not in pyspiel.registered_names():
        import_module("open_spiel.python.games")
    return {kind.short_name: kind for kind in pyspiel.registered_games()}


class Spiel:
    """A game, and the tensor that its seats see.

    Where anything is hidden, that is the information state if there is one: only a seat that
    remembers has an exact best response. Elsewhere it is the observation, which has the board.
    """

    can_clone = True
    capacity = 2048

    def __init__(self, name: str, parameters: dict[str, Any]) -> None:
        self.name, self.parameters = name, parameters
        game_types(name)  # a copy may be in a new process
        self.game = game = pyspiel.load_game(name, parameters)
        self.kind, self.seats = game.get_type(), game.num_players()
        self.has_rounds = self.kind.dynamics == self.kind.Dynamics.SIMULTANEOUS
        is_perfect = self.kind.information == self.kind.Information.PERFECT_INFORMATION
        self.is_open = is_perfect and not self.has_rounds  # it hides nothing
        self.marks = [scramble(seat) for seat in range(self.seats)]
        self.actions = game.num_distinct_actions()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spiel, (self.name, self.parameters)

    @cached_property
    def remembers(self) -> bool:
        if self.kind.provides_observation_tensor and (
            self.is_open or not self.kind.provides_information_state_tensor
        ):
            return False
        # One game declares this tensor and has none.
        return np.ndim(make_observation(self.game, INFO_STATE_OBS_TYPE).tensor) > 0

    @cached_property
    def observer(self) -> Any:
        return make_observation(self.game, INFO_STATE_OBS_TYPE if self.remembers else None)

    @cached_property
    def _layout(self) -> tuple[list[int], list[int]]:
        """OpenSpiel's shape, and the order of axes that puts channels last, as in PettingZoo."""
        tensor = "information_state_tensor" if self.remembers else "observation_tensor"
        shape, layout = (getattr(self.game, f"{tensor}_{part}")() for part in ("shape", "layout"))
        is_stack = len(shape) == 3 and layout == pyspiel.TensorLayout.CHW
        return shape, [1, 2, 0] if is_stack else list(range(len(shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        shape, axes = self._layout
        return tuple(shape[axis] for axis in axes)

    @cached_property
    def _order(self) -> np.ndarray:
        shape, axes = self._layout
        return np.arange(math.prod(shape)).reshape(shape).transpose(axes).ravel()

    def planes(self, state: pyspiel.State, seat: int) -> np.ndarray:
        # An observer written in Python may leave in place what it showed of another state.
        np.asarray(self.observer.tensor).fill(0)
        self.observer.set_from(state, seat)
        return np.asarray(self.observer.tensor, np.float32)[self._order]

    def begin(self, spare: Any) -> "SpielSimulation":
        simulation = SpielSimulation(self, self.game.new_initial_state(), (), OVER)
        simulation.find_mover()
        return simulation


class SpielSimulation:
    """A round's moves wait in `round` until all have moved, so no tensor can show them."""

    __slots__ = ("mover", "round", "spiel", "state")
    cut_short = False

    def __init__(
        self, spiel: Spiel, state: pyspiel.State, round: tuple[int, ...], mover: int
    ) -> None:
        self.spiel, self.state, self.round, self.mover = spiel, state, round, mover

    def clone(self) -> Self:
        return type(self)(self.spiel, self.state.clone(), self.round, self.mover)

    def resample(self, seed: int) -> tuple[list[int], Self]:
        """A game that the mover cannot tell from this one, with the moves that lead to it."""
        state = resample(self.state, seed)
        return state.history(), type(self)(self.spiel, state, (), self.mover)

    def step(self, action: int) -> None:
        if self.spiel.has_rounds and self.state.is_simultaneous_node():
            self.round += (action,)
        else:
            self.state.apply_action(action)
        self.find_mover()

    def find_mover(self) -> None:
        state = self.state
        while (player := state.current_player()) == _SIMULTANEOUS:
            seat = len(self.round)
            if seat == self.spiel.seats:
                state.apply_actions(self.round)
                self.round = ()
            elif state.legal_actions(seat):
                player = seat
                break
            else:
                self.round += (_NO_MOVE,)
        self.mover = _MOVERS.get(player, player)

    def _chances(self) -> list[tuple[int, float]]:
        chances = sorted(each for each in self.state.chance_outcomes() if each[1] > 0)
        declared = self.spiel.game.max_chance_outcomes()
        if not chances or chances[-1][0] >= declared:
            raise GameError(
                f"{self.spiel.name} declares {declared} chance outcomes, and offers {chances}"
            )
        return chances

    def legal(self) -> list[int]:
        if self.mover == CHANCE:
            return [outcome for outcome, _ in self._chances()]
        legal = sorted(self.state.legal_actions(self.mover))
        if not legal or legal[-1] >= self.spiel.actions:  # kernels do not check an index
            raise GameError(
                f"{self.spiel.name} declares {self.spiel.actions} actions, and offers {legal}"
            )
        return legal

    def odds(self) -> list[float]:
        return [probability for _, probability in self._chances()]

    def scores(self) -> list[float]:
        return self.state.returns()

    def planes(self, seat: int) -> np.ndarray:
        return self.spiel.planes(self.state, seat)

    def keys(self) -> list[int]:
        """Tensors are slow, so one serves all seats.

        If nothing is hidden, those who wait know what the mover does. If anything is, they may
        not try moves, so nothing is filed under their keys.
        """
        mover, marks = self.mover, self.spiel.marks
        if mover >= 0:
            key = observation_key(mover, self.planes(mover), np.array(self.legal(), np.int64))
            keys = [key ^ mark for mark in marks] if self.spiel.is_open else marks.copy()
            keys[mover] = key
            return keys
        key = observation_key(mover, self.planes(0), _NO_ACTIONS) if self.spiel.is_open else 0
        return [key ^ mark for mark in marks]
