"""Learning in a live environment against a bare random loop, and the time to map a game."""

import random
from collections.abc import Callable
from functools import partial

from pettingzoo import AECEnv

from experiments.benchmarks.figures import Figure, rates
from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.arena.selection import choose_engine, equip
from selfplay.games.copies.mapping import map_game
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay.games.random import Random
from selfplay.notation import Spec
from selfplay.specs.games import GameOptions, make_game
from selfplay.specs.learners import make_learner

CLASSIC = "classic/tictactoe-v3"
GAMES = 1000


def _bare_loop(env: AECEnv) -> int:
    """Random legal moves and nothing else. Returns the number of moves."""
    choose, moves = random.Random(0).choice, 0
    for seed in range(GAMES):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(choose(observation["action_mask"].nonzero()[0].tolist()))
                moves += 1
    return moves


def _learning(game: Game) -> Callable[[], int]:
    """Two Q-learners. Games shorten or lengthen as they learn, so moves are what is counted."""
    agent, rival = (make_learner(Spec("q"), game, Random(seed, "learner")) for seed in (0, 1))
    arena = Arena(game, agent, "random", Random(0, "play"), Random(0, "chance"), recording=True)
    arena.line_up([Roster(game.seats, rival)], [1])
    equip(arena, choose_engine(game, [agent, rival], "aec"), [agent, rival])

    def play() -> int:
        arena.play(GAMES)
        return int(arena.recorder.take()["moves"].sum())

    return play


def _map_once(game: Game) -> int:
    map_game(Episode(game, without_guards(game.env), copies=False), 1_000_000)
    return 1


def measure() -> list[Figure]:
    figures = []
    for name in ("selfplay/tictactoe-v0", CLASSIC):
        game = make_game(Spec(name), GameOptions())
        learning, bare = rates(_learning(game), partial(_bare_loop, game.make_env()))
        figures += [
            Figure(f"aec engine, two Q-learners on {name}", learning, "moves/s"),
            Figure(
                f"the same, against a bare random loop on {name}",
                100 * learning / bare,
                "%",
                "at least 70",
            ),
        ]
    (maps,) = rates(partial(_map_once, make_game(Spec(CLASSIC), GameOptions())), rounds=1)
    return [*figures, Figure(f"mapping {CLASSIC}", 1 / maps, "s", "under 10")]
