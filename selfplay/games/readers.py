"""Readers turn what a live environment shows into the position that players are given."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.actions import action_mask
from selfplay.games.copies.tracker import Tracker
from selfplay.games.game import Game
from selfplay.games.graphs.enumerated import EnumeratedGraph
from selfplay.games.hashing import as_bytes, hashed
from selfplay.games.index import ABSENT
from selfplay.games.masks import Masks
from selfplay_envs.catalog import GAMES
from selfplay_envs.model import Model, Position, TaggedObservation

_NOT_SHOWN = (
    "this observation holds values that the game never shows, such as NaN or a fraction; "
    "pass it as env.last() gives it"
)


class Reader:
    """Fills `position` with the mover, its legal actions and its key.

    The key is a hash of the seat, the observation and the legal actions. With `history`, it also
    covers all that the seat has seen and done earlier in the game.
    """

    env: Any = None  # the environment that it is shown, if it may ask that for the state
    makes_keys = True  # hashing is slow, so it is left out where no actor reads a key
    knows_state = False  # whether `position.state` is that of the observation last read

    def __init__(self, game: Game) -> None:
        self.game, self.masks = game, Masks(game.description)
        sizes = (game.model.words, game.model.width) if game.has_model else (0, game.actions)
        self.position = Position(*sizes, game.seats)
        self._keeps_history = game.description.get("history")
        self.reset()

    def reset(self) -> None:
        """A new game begins."""
        self._pasts = [b"%d" % seat for seat in self.game.every_seat]

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        if seat is None:
            seat = self._find_seat(observation)
        position, legal = self.position, self.masks.legal(observation, info, seat)
        position.key = self.key(observation, legal, seat) if self.makes_keys else 0
        position.mover = seat
        position.count = count = len(legal)
        position.legal[:count] = legal

    def key(self, observation: Any, legal: np.ndarray, seat: int) -> int:
        return hashed(self._pasts[seat] + as_bytes(observation) + legal.tobytes())

    def acted(self, action: int) -> None:
        """The mover of the position last read took this action."""
        if self._keeps_history:
            self._pasts[self.position.mover] = b"%d:%d," % (self.position.key, action)

    @cached_property
    def _twin(self) -> Model:
        twin = self.game.description.get("twin")
        if twin not in GAMES:
            raise GameError(
                "this game's observations do not tell the seat; pass seat, such as seat=0"
            )
        return resolve_name(GAMES[twin].model)()

    def _find_seat(self, observation: Any) -> int:
        """Our twin of the game, if it has one, can tell by counting the stones."""
        return self._twin.mover(_recalled(self._twin, _planes(self._twin, observation)))


class StateReader(Reader):
    """For the game's own environment, where that runs on the game's model."""

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        self._enter(self.game.model.state_of(self.env))

    def _enter(self, state: np.ndarray) -> None:
        self.position.state[:], self.knows_state = state, True
        self.game.model.enter(self.position)


class StateFinder(StateReader):
    """For whatever a user passes to a player of a game with a model.

    It looks for the state in the observation, in `env` and in the game's graph. If none of those
    gives it, the position still has its key and legal actions, which is all that most players need.
    """

    def reset(self) -> None:
        super().reset()
        game = self.game
        is_copied = not (game.model.env_holds_state or game.graph)
        self._tracker = Tracker(game.model) if is_copied else None

    def acted(self, action: int) -> None:
        if self._tracker and self.knows_state:
            self._tracker.expect(self.position.state, action)

    def key(self, observation: Any, legal: np.ndarray, seat: int) -> int:
        if self.game.model.env_holds_state:
            return self.game.model.observed_key(observation, legal, seat)
        return super().key(observation, legal, seat)

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        model = self.game.model
        if model.env_holds_state and not _could_show(model, _planes(model, observation)):
            raise GameError(_NOT_SHOWN)
        is_tagged = isinstance(observation, TaggedObservation)
        is_tagged = is_tagged and observation.signature == model.signature
        if is_tagged and seat is None:
            seat = observation.seat

        if model.recalls:
            self._recall(observation, info)
        elif self.env is not None and self._tracker:
            Reader.read(self, observation, info, _seat_in(self.env) if seat is None else seat)
            self._enter(self._tracker.find(self.position.mover, self.position.key))
        elif self.env is not None and model.env_holds_state:
            if not self._fits(model.state_of(self.env), observation, info, seat):
                raise GameError(
                    "this is not what env shows the player to move; pass the observation that "
                    "env.last() gives now"
                )
        elif not (is_tagged and self._fits(observation.state, observation, info, seat)):
            self._look_up(observation, info, seat)

    def _recall(self, observation: Any, info: Any) -> None:
        """The rules must show the very same in the state that they have recalled."""
        model = self.game.model
        planes = _planes(model, observation)
        self._enter(_recalled(model, planes))
        shown = model.observation(self.position, self.position.mover)
        if not np.array_equal(shown["observation"], planes):
            raise GameError(_NOT_SHOWN)
        legal = shown["action_mask"].tolist()
        for mask in (action_mask(observation, None), action_mask(info, None)):
            if mask is not None and np.ravel(mask).tolist() != legal:
                raise GameError(
                    f"the action_mask is {np.asarray(mask).tolist()}, but this player plays by "
                    f"its game's rules, which give {legal}; pass the mask unchanged"
                )

    def _key_for(self, observation: Any, info: Any, seat: int) -> int:
        return self.key(observation, self.masks.legal(observation, info, seat), seat)

    def _fits(self, state: Any, observation: Any, info: Any, seat: int | None) -> bool:
        """Enter the state, if there is one, and say whether its mover is shown this."""
        if state is None:
            return False
        self._enter(state)
        mover, key = self.position.mover, self.position.key
        is_to_move = mover >= 0 and seat in (None, mover)
        return is_to_move and self._key_for(observation, info, mover) == key

    def _look_up(self, observation: Any, info: Any, seat: int | None) -> None:
        states = list(self._states_in_graph(observation, info, seat))
        if len(states) == 1:
            self._enter(states[0])
            return
        if not states and self.game.graph is self.game.model:
            raise GameError(
                "the map of the game has no such observation for the player to move: it is the "
                "other player's, the game is over, or the environment differs from the one mapped"
            )
        Reader.read(self, observation, info, seat)
        self.knows_state = self.position.is_paid = False

    def _states_in_graph(self, observation: Any, info: Any, seat: int | None) -> Iterator[Any]:
        """One for each seat that can be shown this."""
        if (graph := self.game.graph) is None:
            return
        index, nodes = graph.decisions
        ignored = [GameError] if seat is None else []  # a mask may fit only another seat
        for each in self.game.every_seat if seat is None else [seat]:
            with suppress(*ignored):
                row = index.find(self._key_for(observation, info, each))
                if row != ABSENT:
                    node = nodes[row]
                    yield graph.states[node] if isinstance(graph, EnumeratedGraph) else [node]


def reader_of_own_env(game: Game) -> Reader:
    """In a mapped or copied game, it is the episode that follows the state."""
    return StateReader(game) if game.has_model and game.model.env_holds_state else Reader(game)


def reader_of_any_input(game: Game) -> Reader:
    return StateFinder(game) if game.has_model else Reader(game)


def _seat_in(env: Any) -> int:
    try:
        return env.possible_agents.index(env.agent_selection)
    except AttributeError:
        raise GameError(f"env must be the AECEnv that is being played, not {env!r}") from None


def _planes(model: Model, observation: Any) -> np.ndarray:
    try:
        planes = np.asarray(observation["observation"])
    except (KeyError, IndexError, TypeError):
        raise GameError(
            "expected the observation as env.last() gives it, a dict with an 'observation'"
        ) from None
    if planes.shape != model.observation_shape:
        raise GameError(
            f"this player's game has observations of shape {model.observation_shape}, "
            f"not {planes.shape}; use it on the game that it was made for"
        )
    return planes


def _could_show(model: Model, planes: np.ndarray) -> bool:
    if planes.dtype.kind not in "biuf":
        return False
    if model.observes_bits:
        return set(planes.ravel().tolist()) <= {0, 1}
    return bool(np.isfinite(planes).all())


def _recalled(model: Model, planes: np.ndarray) -> np.ndarray:
    state = np.zeros(model.words, np.int64)
    if not model.recall(planes.astype(np.float32).ravel(), state):
        raise GameError(
            "this observation is not one of a player to move: the game is over, it is the "
            "other player's turn, or it comes from another game"
        )
    return state
