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
        arena, episode = self.arena, self._episode
        # Only Python code looks at observations, or can hold on to one.
        opponents = (member for roster in arena.rosters for member in roster.members)
        episode.copies = shows = any(actor.is_python for actor in (arena.agent, *opponents))
        turns, action_of = arena.turns, episode.position.legal.item
        prompt, step = arena.prompt, episode.step
        for _ in range(games):
            arena.open_game()
            playing = episode.start(self.chance.below(SEEDS))
            while playing:
                seat = episode.mover
                if shows:
                    turns[seat].live = episode.views[seat]
                playing = step(action_of(prompt(seat, episode.scores[seat])))
            if shows:
                turns[0].live, turns[1].live = episode.views
            arena.close_game(*episode.scores)
