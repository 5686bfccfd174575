"""A live PettingZoo environment, driven through `agent_iter`, `last` and `step`."""

from pettingzoo import AECEnv

from selfplay.engines.arena import Arena
from selfplay.engines.engine import Engine
from selfplay.games.episode import SEEDS, Episode, without_guards
from selfplay.games.game import Game
from selfplay.games.mapping.game import MappedEpisode, MappedGame
from selfplay.games.random import Random


def new_episode(game: Game, env: AECEnv) -> Episode:
    kind = MappedEpisode if isinstance(game, MappedGame) else Episode
    return kind(game, without_guards(env))


class AecEngine(Engine):
    def __init__(self, game: Game, arena: Arena, chance: Random) -> None:
        super().__init__(game, arena, chance)
        self._episode = new_episode(game, game.env)
        arena.attach(game.rules, self._episode.position)

    def _run(self, games: int) -> None:
        # Only Python code can hold on to an observation.
        opponents = (member for roster in self.arena.rosters for member in roster.members)
        self._episode.copies = any(actor.is_python for actor in (self.arena.agent, *opponents))
        for _ in range(games):
            self._play_game()

    def _play_game(self) -> None:
        arena, episode = self.arena, self._episode
        turns, legal = arena.turns, episode.position.legal
        arena.open_game()
        playing = episode.start(self.chance.below(SEEDS))
        while playing:
            seat = episode.mover
            turns[seat].live = episode.views[seat]
            playing = episode.step(legal.item(arena.prompt(seat, episode.scores[seat])))
        turns[0].live, turns[1].live = episode.views
        arena.close_game(*episode.scores)
