"""The whole loop in machine code, for a game that has a model."""

from selfplay.engines.arena import Arena
from selfplay.engines.engine import Engine
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay_envs.native import kernel
from selfplay_envs.rules import CHANCE, OVER, Position, Rules


@kernel
def _play(arena: Arena, rules: Rules, position: Position, chance: Random, games: int) -> None:
    for _ in range(games):
        arena.open_game()
        rules.begin(position)
        while position.mover != OVER:
            if position.mover == CHANCE:
                choice = chance.below(position.count)
            else:
                choice = arena.prompt(position.mover, position.score(position.mover))
            rules.play(position, choice)
        arena.close_game(position.score_0, position.score_1)


class CompiledEngine(Engine):
    def __init__(self, game: Game, arena: Arena, chance: Random) -> None:
        super().__init__(game, arena, chance)
        # A graph gives the same keys and moves as the rules that it came from, only faster.
        self._rules = game.graph or game.rules
        self._position = self._rules.position()
        arena.attach(self._rules, self._position)

    def _run(self, games: int) -> None:
        _play(self.arena, self._rules, self._position, self.chance, games)
