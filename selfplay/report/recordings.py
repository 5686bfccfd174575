"""One recorded game for each agent of a report."""

import base64
import dataclasses
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from selfplay.games.game import Game
from selfplay.notation import Spec
from selfplay.play.recording import Bounds, Recorder
from selfplay.play.traits import traits_of
from selfplay.players.player import Player
from selfplay.runtime.runs.run import Run
from selfplay.specs.players import PlayerFactory

_ALL_BYTES, _ALL_SECONDS = 1_000_000, 20.0
_BOUNDS = Bounds(side=300, frames=100, steps=400)
# "human" is left out, as it may open a window and wait for it to be closed.
_MODES = ("rgb_array", "ansi")
_NO_DRAWING = 'No game was recorded. Give the environment the render mode "rgb_array" or "ansi".'


class RecordedGame(NamedTuple):
    agent: str
    caption: str  # who played and how it ended, or why there is no recording
    gif: str = ""  # in base 64


def recorded_games(run: Run, agents: Sequence[str], game: Game | None) -> list[RecordedGame]:
    """Each agent's first seed plays itself. Other agents, or random, fill seats it never held."""
    players: dict[str, Player] = {}
    games: dict[str, RecordedGame] = {}
    # Loading, playing and drawing all run the user's code, and no fault in it may stop the report.
    for agent in agents:
        try:
            loaded = run.agent(agent)
            game = game or loaded.game
            players[agent] = PlayerFactory(game).player(Spec(agent, target=loaded))
        except Exception as error:
            games[agent] = _failure(agent, error)
    if game and players:
        try:
            # No reader holds a seat, so a game that cannot draw for one seat is shown whole.
            reveal = not traits_of(game).render_for
            with closing(Recorder(game, reveal, _MODES)) as recorder:
                for agent in players:
                    games[agent] = _recorded(recorder, agent, players)
        except Exception as error:
            games = {agent: _failure(agent, error) for agent in agents} | games
    return [games[agent] for agent in agents]


def _recorded(recorder: Recorder, agent: str, players: dict[str, Player]) -> RecordedGame:
    if recorder.shows_only_numbers:
        return RecordedGame(agent, _NO_DRAWING)
    game, player = recorder.game, players[agent]
    offered = [player, *players.values(), PlayerFactory(game).player(Spec("random"))]
    seated = [next(each for each in offered if seat in each.seats) for seat in game.every_seat]
    bounds = _BOUNDS._replace(seconds=_ALL_SECONDS / len(players))
    recording = recorder.record(seated, player.seats[0], 0, bounds)
    while len(recording.gif) > _ALL_BYTES / len(players) and len(recording.frames) > 1:
        recording = dataclasses.replace(
            recording,
            frames=recording.frames[::-2][::-1],
            milliseconds=min(2 * recording.milliseconds, 1000),
        )
    return RecordedGame(agent, str(recording), base64.b64encode(recording.gif).decode())


def _failure(agent: str, error: Exception) -> RecordedGame:
    first, *rest = (str(error).strip() or type(error).__name__).splitlines()
    return RecordedGame(agent, " ".join(["No game could be recorded:", first, *rest[-1:]]))
