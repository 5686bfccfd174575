"""A live game that is checked, move by move, against its map."""

from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay_envs.model import OVER

_SINGLE_PRECISION = 1e-6


def nearly(one: float, other: float, scale: float) -> bool:
    """Whether two sums of rewards, of about this size, differ only by rounding."""
    return abs(one - other) <= _SINGLE_PRECISION * scale + 1e-12


class FollowedEpisode(Episode):
    """Follows the map beside the live game, so that players see what the compiled engine shows."""

    def start(self, seed: int) -> bool:
        self._state = self.game.model.position().state
        return self._compare(super().start(seed))

    def step(self, action: int) -> bool:
        self.game.model.advance(self._state, action, self._state)
        return self._compare(super().step(action))

    def _compare(self, playing: bool) -> bool:
        graph, position = self.game.model, self.position
        shown = (position.mover, position.key) if playing else (OVER, 0)
        position.state[:] = self._state
        graph.enter(position)
        agrees = shown == (position.mover, position.key) and not self.capped
        for seat in (self.mover,) if playing else range(len(self.scores)):
            agrees &= nearly(self.scores[seat], position.score(seat), graph.greatest_return)
            self.scores[seat] = position.score(seat)
        if not agrees:
            raise self._failure(
                GameError(
                    "the game has left its map, so it has changed, hides state or has chance; "
                    "figures from this map cannot be trusted"
                )
            )
        return playing


def new_episode(game: Game, env: AECEnv, copies: bool = False) -> Episode:
    kind = FollowedEpisode if game.has_model and not game.model.env_holds_state else Episode
    return kind(game, without_guards(env), copies)
