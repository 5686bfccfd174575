"""A person's games against one player, in the terminal."""

import io
import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.text import Text

from selfplay.cli.arguments import TableFormat
from selfplay.cli.output import print_table, print_text
from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import DRAW, LOSS, WIN, Turn, result_of
from selfplay.players.player import Player

_HELP = "Enter a move, ? for your opponent's view of your moves, or q to quit."
_VERDICTS = {WIN: "You win.", DRAW: "A draw.", LOSS: "You lose."}
_SEAT_STYLES = ("bold blue", "bold red")
_MOST_LISTED = 12
_SEEDS = 2**31


class Sitting:
    """Both the person and the player are shown only what their own seat may know."""

    def __init__(self, game: Game, player: Player, seating: str | None) -> None:
        assert game.display
        game.require_two_seats("play")
        self.game, self.display, self.player = game, game.display, player
        self.env = game.make_env()
        self.random = Random(player.seed, "sitting")
        self.seats = self._seats(seating)
        self.results: Counter[int] = Counter()
        self.total_return = 0.0
        self.last_seen: Any = None  # the player's observation at its last move in this game

    def _seats(self, seating: str | None) -> Iterator[int]:
        if seating is None:
            return itertools.cycle(sorted(1 - seat for seat in self.player.seats))
        seatings: dict[str, Iterator[int]] = {
            "alternate": itertools.cycle((0, 1)),
            "random": (self.random.below(2) for _ in itertools.count()),
        }
        for seat, name in enumerate(self.display.seat_names):
            seatings[str(seat)] = seatings[name.lower()] = itertools.repeat(seat)
        if seating.lower() not in seatings:
            raise SpecError(unknown("seat", seating, seatings))
        return seatings[seating.lower()]

    def play(self, games: int | None) -> None:
        """Until that many games are over, or the person leaves."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        print_text(f"You face {self.player.name} at {self.game.name}.\n{_HELP}")
        try:
            while self.results.total() != games:
                self._play_game(next(self.seats))
        except (EOFError, KeyboardInterrupt):
            print(f"\nFinal score: {self._score()}")

    def _play_game(self, own_seat: int) -> None:
        env, returns = self.env, [0.0, 0.0]
        print(f"\nGame {self.results.total() + 1}. You are {self.display.seat_names[own_seat]}.")
        env.reset(seed=self.random.below(_SEEDS))
        self.player.reset()
        self.last_seen = None
        for agent in env.agent_iter():
            seat = env.possible_agents.index(agent)
            observation, reward, over, _, info = env.last()
            returns[seat] += reward
            if over:
                action = None
            elif seat == own_seat:
                self._draw(seat)
                action = self._ask(observation, seat)
            else:
                self.last_seen = observation
                action = self.player.act(observation, info, seat)
                print(f"{self.display.seat_names[seat]} plays {self.display.action_name(action)}.")
            env.step(action)
        self._draw(own_seat)
        self._settle(returns[own_seat], returns[1 - own_seat])

    def _draw(self, seat: int) -> None:
        board = Text(self.display.text(self.env.position, seat))
        for name, style in zip(self.display.seat_names, _SEAT_STYLES, strict=True):
            board.highlight_words([name], style)
        Console(soft_wrap=True).print(Text("\n") + board + Text("\n"))

    def _ask(self, observation: Any, seat: int) -> int:
        legal = np.flatnonzero(observation["action_mask"]).tolist()
        names = [self.display.action_name(action) for action in legal]
        actions = dict(zip([*names, *map(str, legal)], legal * 2, strict=True))
        offer = ", ".join(names) if len(names) <= _MOST_LISTED else "a number on the board"
        while (entry := input(f"Your move ({offer}): ").strip().lower()) not in actions:
            if entry in ("q", "quit", "exit"):
                raise EOFError
            if entry in ("?", "values"):
                self._advise(observation, seat)
            else:
                print(f"That is not a legal move.\n{_HELP}")
        return actions[entry]

    def _advise(self, observation: Any, seat: int) -> None:
        if seat in self.player.seats:
            print_table(self._opinion(observation, seat), TableFormat.table)
            return
        print("It never trained in your seat, so it has no view of your moves.")
        # Where something is hidden, the player's own values would give it away.
        if self.last_seen is not None and self.game.model.perfect_information:
            print("Its view of its own last turn:")
            print_table(self._opinion(self.last_seen, 1 - seat), TableFormat.table)

    def _opinion(self, observation: Any, seat: int) -> pd.DataFrame:
        """The player's view of a seat's moves, best first, from that seat's observation."""
        reader = self.game.reader()
        reader.read(observation, {}, seat)
        # A stream of its own, so that asking changes neither the deals nor the player's moves.
        turn = Turn(seat, self.game.model, reader.position, Random(self.player.seed, "opinion"))
        turn.values[:] = np.nan  # and so they stay, for a player that has none
        self.player.policy.weigh_now(turn)
        count = turn.position.count
        table = pd.DataFrame(
            {
                "move": [self.display.action_name(action) for action in turn.legal],
                "probability": turn.weights[:count],
                "value": turn.values[:count],
            }
        )
        ranked = table.sort_values(["probability", "value"], ascending=False, kind="stable")
        return ranked.dropna(axis="columns", how="all")

    def _settle(self, own_return: float, other_return: float) -> None:
        result = result_of(own_return, other_return)
        self.results[result] += 1
        self.total_return += own_return
        stake = f" Chips: {own_return:+zg}." if self.game.has_stakes else ""
        print(f"{_VERDICTS[result]}{stake} Score: {self._score()}")

    def _score(self) -> str:
        results = self.results
        chips = f", {self.total_return:+zg} chips in all" if self.game.has_stakes else ""
        return f"{results[WIN]} won, {results[DRAW]} drawn, {results[LOSS]} lost{chips}."
