"""The few random games that settle how a game is read, before any figure depends on it.

The look ends as soon as nothing is in doubt, so a slow game costs little. What it finds goes into
the game's description, which workers and saved agents get, and real games go on checking it.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from gymnasium.spaces import flatdim

from selfplay.errors import GameError
from selfplay.games.checks.faults import Inspected, Sample, find_faults, only_account
from selfplay.games.checks.partners import FoundSides, find_sides, known_sides, named_after
from selfplay.games.checks.playouts import P, Playout, episode_for, playouts
from selfplay.games.checks.watched import trial
from selfplay.games.findings import Findings
from selfplay.games.flat import state_space
from selfplay.games.game import Game
from selfplay.games.live.advice import END_FOR_ALL, shimmy_advice
from selfplay.games.sides import Sides
from selfplay.games.turn import TOLERANCE
from selfplay.terminal import note

# The games that are played, unless they come to too many moves first.
_FEWEST_GAMES = 4
_GAMES_IF_ALIKE = 10  # if all of them were truncated, or paid all seats alike
_GAMES_IF_SUSPECT = 30
_GAMES_IF_UNDECIDED = 60
_GAMES_A_SEAT = 5  # to believe in teams, since rivals can be paid alike by luck
_GAMES_IF_COMPILED = 100
_MOVES, _MOVES_IF_TEAMS = 5000, 30_000


def vetted(game: Game) -> Game:
    """The game with its findings, its sides and the account of rewards that pays.

    One whose figures would mislead is refused.
    """
    if "findings" in game.description:
        return game
    return _vetted_model(game) if game.has_model else _vetted_live(game)


@lru_cache(maxsize=8)
def _vetted_model(game: Game) -> Game:
    return with_findings(game, enough_games(game, playouts(episode_for(game))))


def _vetted_live(game: Game) -> Game:
    with trial(game) as episode:
        sample = enough_games(game, playouts(episode, Inspected))
    faults = find_faults(game, sample)
    if fatal := [f"in {game.name}, {fault.text}" for fault in faults if fault.is_fatal]:
        raise GameError("\n".join(filter(None, [*fatal, shimmy_advice(game.env)])))
    for fault in faults:
        note(f"In {game.name}, {fault.text}.")
    if game.seats == 2 and all(playout.survivor is not None for playout in sample):
        note(f"In {game.name}, one agent always plays on alone. If it should not: {END_FOR_ALL}.")
    return read_by(game, sample)


def read_by(game: Game, sample: Sample) -> Game:
    """A live game as its sample games show it."""
    only = None if "rewards" in game.description else only_account(sample)
    return with_findings(game.read_as(rewards=only) if only else game, sample, bool(only))


def unvetted(game: Game) -> Game:
    """The game without what was found by playing, for when it is to be read in another way."""
    found = ["findings"]
    if game.description.get("sides", {}).get("found"):
        found.append("sides")
    if game.findings.chose_rewards and not game.has_model:
        found.append("rewards")
    return game.read_as(**dict.fromkeys(found))


def vetted_for_resume(game: Game) -> Game:
    """The game of a stored run, unless that run has been reading its rewards wrongly."""
    try:
        looked = vetted(game)
        before, now = (each.description.get("rewards", "last") for each in (game, looked))
        if before != now:
            raise GameError(f'in {game.name}, it needed rewards = "{now}"')
    except GameError as error:
        raise GameError(
            f"this run's results cannot be trusted, so start a new one: {error}"
        ) from None
    return looked


def enough_games(game: Game, games: Iterable[P]) -> list[P]:
    """The first of the games: as many as it takes to leave nothing in doubt."""
    given = _given_sides(game)
    is_compiled = game.has_model and not game.model.is_slow
    sample: list[P] = []
    fewest, moves = _GAMES_IF_COMPILED if is_compiled else _FEWEST_GAMES, 0
    for playout in games:
        sample.append(playout)
        moves += len(playout.actions)
        if len(sample) < fewest and moves < _MOVES:
            continue
        found = FoundSides(given, []) if given else find_sides(sample)
        wanted = _games_wanted(sample, found, is_given=given is not None)
        doubts_teams = not given and found.sides.has_teams and not found.sides.is_cooperative
        most_moves = _MOVES_IF_TEAMS if doubts_teams else _MOVES
        if len(sample) >= wanted or (moves >= most_moves and (len(sample) > 1 or playout.capped)):
            break
    return sample


def _given_sides(game: Game) -> Sides | None:
    return game.sides if "sides" in game.description else known_sides(game)


def _games_wanted(sample: Sequence[Playout], found: FoundSides, is_given: bool) -> int:
    seats, wanted = len(found.sides.of_seat), [_FEWEST_GAMES]
    if found.sides.is_cooperative or all(playout.cut_short for playout in sample):
        wanted.append(_GAMES_IF_ALIKE)
    if any(isinstance(playout, Inspected) and playout.is_suspect for playout in sample):
        wanted.append(_GAMES_IF_SUSPECT)
    if found.undecided or not any(any(each.returns) or each.payments for each in sample):
        wanted.append(_GAMES_IF_UNDECIDED)
    if seats > 2 and not is_given:
        wanted.append(_GAMES_A_SEAT * seats)
    return max(wanted)


def with_findings(game: Game, sample: Sequence[Playout], chose_rewards: bool = False) -> Game:
    given = _given_sides(game)
    sides, undecided = FoundSides(given, []) if given else find_sides(sample)
    if sides.are_found and not game.has_model:
        sides = named_after(sides, game.env.possible_agents)
    returns = sides.returns([playout.returns for playout in sample])  # [game, side]
    leads = np.abs(returns - returns.mean(axis=1, keepdims=True))
    spread = float(np.sqrt(returns.var(axis=0).mean()))
    is_paid = any(playout.payments for playout in sample)
    findings = Findings(
        games=len(sample),
        moves=float(np.mean([len(playout.actions) for playout in sample])),
        steps=float(np.mean([playout.steps for playout in sample])),
        spread=spread if spread > TOLERANCE else 1.0,
        stake=float(leads[leads > TOLERANCE].mean()) if leads.max() > TOLERANCE else 1.0,
        ends_by_time_limit=is_paid and all(p.cut_short and not p.capped for p in sample),
        has_joint_masks=any(isinstance(p, Inspected) and p.has_joint_mask for p in sample),
        state_size=flatdim(state) if (state := state_space(game)) else 0,
        undecided=undecided,
        chose_rewards=chose_rewards,
    )
    return game.read_as(sides=sides.plain(), findings=findings.model_dump(mode="json"))
