"""Finds out how a live game shows its legal actions."""

from typing import Any

from selfplay.games.actions import action_mask
from selfplay.games.checks.playouts import Playout, limited, playouts
from selfplay.games.checks.watched import trial
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode
from selfplay.games.masks import attribute_of

UNNAMED = "none"  # as a value of `mask`: use no mask but an `action_mask`

_USUAL_METHOD = "action_masks"  # Stable-Baselines3's
_GAMES, _MOVES = 30, 2000


def with_mask(game: Game, name: str | None) -> Game:
    """With the mask that is named, or else `action_masks()` if there is no `action_mask`."""
    game = game.read_as(mask=None, mask_lists=None)
    if name is None and callable(attribute_of(game.env, _USUAL_METHOD)):
        with trial(game) as episode:
            if episode.start(0) and action_mask(*episode.views[episode.mover]) is None:
                name = _USUAL_METHOD
    if name in (None, UNNAMED):
        return game
    game = game.read_as(mask=name)
    with trial(game) as episode:
        for playout in limited(playouts(episode, _UntilClear), _GAMES, _MOVES):
            if playout.is_list is not None:
                return game.read_as(mask_lists=playout.is_list)
    # No game's mask leaves one action at every turn, but a composite one's may be a small grid.
    return game.read_as(mask_lists="action_spaces" not in game.description)


class _UntilClear(Playout):
    """Stops at the first turn that shows whether the game gives a mask or a list of actions.

    While it could be either, it is read as a mask, whose actions the list has too.
    """

    is_list: bool | None = None

    def play(self, episode: Episode, action: Any) -> bool:
        masks, mover = episode.masks, episode.mover
        self.is_list = masks.is_list(masks.named(*episode.views[mover]), mover)
        return self.is_list is None and super().play(episode, action)
