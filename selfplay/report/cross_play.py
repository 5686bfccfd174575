"""The report's tournament, kept small enough to end every run."""

import math
from typing import NamedTuple

from selfplay.errors import SelfplayError
from selfplay.evaluation.statistics.verdict import counted, listed
from selfplay.evaluation.tournament import Tournament, play_tournament
from selfplay.games.game import Game
from selfplay.report.results import Results, seeds_of
from selfplay.runtime.runs.run import Run

_SMALL_GRAPH = 50_000  # states
_GAMES = 1200  # among all pairs, where they have to be played
_OPENING = 2


class _Size(NamedTuple):
    agents: int
    policies: int  # agents times seeds


_SMALL_GAME, _BIG_GAME = _Size(20, 100), _Size(6, 12)


def bounded_tournament(run: Run, results: Results, game: Game | None) -> tuple[Tournament, str]:
    """A tournament among the best agents, and sentences that say how it was played."""
    home, results, refused = _playable(run, results.only(results.best(_SMALL_GAME.agents)))
    game, exact = game or home, bool(results.final["exact"].all())
    graph = game.graph if exact else None
    size = _SMALL_GAME if graph and len(graph.movers) <= _SMALL_GRAPH else _BIG_GAME
    agents = results.best(size.agents)
    players = {
        agent: seeds_of(run, agent, game)[: size.policies // len(agents)] for agent in agents
    }
    opening = _OPENING if not exact and game.has_afterstates else 0
    games = _GAMES // math.comb(len(agents), 2)
    tournament = play_tournament(game, players, games, seed=0, opening=opening)

    among = "the best " if len(agents) + len(refused) < run.judged["agent"].nunique() else ""
    seeds = counted(max(map(len, players.values())), "seed")
    method = [f"Games among {among}{len(agents)} agents, in every seat, over {seeds} of each."]
    if game.seats > 2:
        method.append("Each of a pair sits in turn alone among copies of the other.")
    if tournament.exact:
        method.append("The results are computed exactly.")
    else:
        opened = f", which open with {opening} random moves" if opening else ""
        method.append(f"They are a sample of {tournament.pairs['games'].max()} a pair{opened}.")
    if refused:
        method.append(f"Left out, as a report cannot load them: {listed(refused)}.")
    return tournament, " ".join(method)


def _playable(run: Run, results: Results) -> tuple[Game, Results, list[str]]:
    """The agents' game, the results of those that load, and the names of those that do not."""
    loaded, errors = [], {}
    for agent in results.agents:
        try:
            game = run.agent(agent).game
            loaded.append(agent)
        except SelfplayError as error:
            errors[agent] = error
    if len(loaded) < 2:
        raise next(iter(errors.values()))
    return game, results.only(loaded), list(errors)
