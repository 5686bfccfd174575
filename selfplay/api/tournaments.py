"""A round robin among any players and the agents of runs."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from selfplay.api.comparing import open_run
from selfplay.api.players import ENOUGH_TO_VARY, MeetingArguments, choose_game
from selfplay.errors import SpecError
from selfplay.evaluation.round_robin import Competitor, single
from selfplay.evaluation.sampling import DEFAULT_GAMES
from selfplay.evaluation.tournament import Tournament, play_tournament, with_a_field
from selfplay.games.checks.first_look import vetted
from selfplay.games.game import Game
from selfplay.league.file.schema import as_list
from selfplay.notation import Spec, parse_spec, unused_name
from selfplay.players.registry import PLAYERS
from selfplay.report.results import agent_labels
from selfplay.report.tournament import competitor
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.files import as_path
from selfplay.specs.players import PlayerFactory
from selfplay.terminal import note


def tournament(
    players: Sequence[Any] | Mapping[str, Any] | Run,
    env: Any = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    opening: int = 0,
    **game_options: Any,
) -> Tournament:
    """Every pair's results on every side, with Elo ratings and Nash averaging.

    `players` is a list, or a dict that names them. A run, or its folder, enters each of its agents
    with all its seeds. A pair is computed exactly where it can be, and otherwise plays `games`,
    whose first `opening` moves are random. Agents that have learned only one side are ranked
    against the players of the other. `game_options` are a league's `sides`, `model`, `mapped`,
    `max_moves`, `rewards`, `mask` and `limits`.
    """
    given = MeetingArguments.check({"games": games, "seed": seed, "opening": opening})
    game, lineup = line_up(players, env, game_options)
    if len(lineup) < 2:
        raise SpecError("a tournament needs at least two players; add one, such as random")
    if game.seats == 1:
        raise SpecError(f"{game.name} has one seat, so players cannot meet; evaluate each of them")
    result = play_tournament(
        game, with_a_field(game, lineup), given.games, given.seed, given.opening
    )
    _note_repeats(result)
    return result


def line_up(
    players: Any, env: Any, game_options: Mapping[str, Any]
) -> tuple[Game, dict[str, Competitor]]:
    """The game, and each player's policies by name."""
    pairs = (
        players.items() if isinstance(players, Mapping) else ((None, p) for p in as_list(players))
    )
    entries = [(name, _run_or_spec(player)) for name, player in pairs]
    runs = [entry for _, entry in entries if isinstance(entry, Run)]
    for run in runs:
        if run.missing:
            note(f"{run.path} is unfinished, so some of its agents are not yet fully trained.")
    labels = dict(zip(runs, agent_labels(runs), strict=True))
    specs = (  # lazily, since an agent of a user's `Rules` opens only once `env` has defined them
        parse_spec(entry.agent(next(iter(labels[entry])))) if isinstance(entry, Run) else entry
        for _, entry in entries
    )
    factory = PlayerFactory(vetted(choose_game(env, specs, game_options)))

    lineup: dict[str, Competitor] = {}
    for name, entry in entries:
        if isinstance(entry, Run):
            for agent, label in labels[entry].items():
                label = label if name is None else f"{name}/{agent}"
                lineup[unused_name(label, lineup)] = competitor(entry, agent, factory.game)
        else:
            player = factory.player(entry)
            label = player.name if name is None else str(name)
            lineup[unused_name(label, lineup)] = single(player.policy, player.seats)
    return factory.game, lineup


def _run_or_spec(given: Any) -> Run | Spec:
    if isinstance(given, Run):
        return given
    is_path = isinstance(given, str | os.PathLike) and given not in PLAYERS
    if is_path and os.path.isdir(as_path(given)):  # noqa: PTH112 (no error if too long)
        return open_run(given)
    return parse_spec(given)


def _note_repeats(result: Tournament) -> None:
    pairs = result.pairs
    if ((pairs["games"] >= ENOUGH_TO_VARY) & (2 * pairs["samples"] <= pairs["games"])).any():
        note("Some pairs played the same games over and over; a random opening would vary them.")
