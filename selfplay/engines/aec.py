"""A live PettingZoo environment, driven through `agent_iter`, `last` and `step`."""

from selfplay.engines.arena import Arena
from selfplay.engines.engine import Engine
from selfplay.games.game import Game
from selfplay.games.random import Random

_SEEDS = 2**31


class AecEngine(Engine):
    def __init__(self, game: Game, arena: Arena, chance: Random) -> None:
        super().__init__(game, arena, chance)
        self._reader = game.reader()
        self._seats = {agent: seat for seat, agent in enumerate(game.env.possible_agents)}
        arena.attach(game.rules, self._reader.position)

    def _run(self, games: int) -> None:
        for _ in range(games):
            self._play_game()

    def _play_game(self) -> None:
        env, arena, reader = self.game.env, self.arena, self._reader
        arena.open_game()
        reader.reset()
        env.reset(seed=self.chance.below(_SEEDS))
        scores = [0.0, 0.0]
        # The loop runs on past the last move: each agent's last reward comes with its dead step.
        for agent in env.agent_iter():
            seat = self._seats[agent]
            observation, reward, terminated, truncated, info = env.last()
            scores[seat] += float(reward)
            arena.turns[seat].live = observation, info
            if terminated or truncated:
                env.step(None)
                continue
            reader.read(observation, info, seat)
            action = reader.position.legal.item(arena.prompt(seat, scores[seat]))
            reader.acted(action)
            env.step(action)
        arena.close_game(*scores)
