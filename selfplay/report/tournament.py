"""The tournament in the report of a run without cross-play, kept small enough to end every run."""

import math

from selfplay.errors import SelfplayError
from selfplay.evaluation.round_robin import Competitor
from selfplay.evaluation.statistics.verdict import counted, listed
from selfplay.evaluation.tournament import Tournament, play_tournament, with_a_field
from selfplay.games.checks.variety import opening_moves
from selfplay.games.game import Game
from selfplay.report.results import Results
from selfplay.runtime.runs.run import Run

_SMALL_GRAPH = 50_000  # states
_GAMES = 1200  # among all pairs, where they have to be played
# The most agents, and the most agents times seeds.
_SMALL_GAME, _BIG_GAME = (20, 100), (6, 12)


def competitor(run: Run, agent: str, game: Game, most_seeds: int | None = None) -> Competitor:
    """An agent with all of its seeds, or with the first few."""
    seeds = run.judged["seed"][run.judged["agent"] == agent].tolist()[:most_seeds]
    policies = [lambda seed=seed: run.agent(agent, seed).policy_in(game) for seed in seeds]
    groups = ((run.path, *group) for group in run.manifest["groups"] if agent in group)
    seats = run.agent(agent, seeds[0]).seats
    return Competitor(policies, seats, is_curriculum=True, group=next(groups, None))


def bounded_tournament(run: Run, results: Results, game: Game | None) -> tuple[Tournament, str]:
    """A tournament among the best agents, and sentences that say how it was played."""
    home, results, refused = _playable(run, results.only(results.best(_SMALL_GAME[0])))
    game, exact = game or home, bool(results.final["exact"].all())
    is_small = exact and game.graph is not None and len(game.graph.movers) <= _SMALL_GRAPH
    most_agents, most_policies = _SMALL_GAME if is_small else _BIG_GAME
    agents = results.best(most_agents)
    players = {
        agent: competitor(run, agent, game, most_policies // len(agents)) for agent in agents
    }
    opening, games = 0 if exact else opening_moves(game), _GAMES // math.comb(len(agents), 2)
    tournament = play_tournament(game, with_a_field(game, players), games, seed=0, opening=opening)

    among = "the best " if len(agents) + len(refused) < run.judged["agent"].nunique() else ""
    seeds = counted(max(len(player.policies) for player in players.values()), "seed")
    method = [f"Games among {among}{len(agents)} agents, over {seeds} of each.", tournament.method]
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
