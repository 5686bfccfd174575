"""How games ended, in words: for a person who played in them, and for one who watches."""

from collections import Counter
from collections.abc import Sequence

from selfplay.games.game import Game
from selfplay.games.turn import DRAW, LOSS, WIN, result_among
from selfplay.play.playthrough import Playthrough
from selfplay.play.seating import in_words

_CUT_SHORT = -1
_VERDICTS = {WIN: "You win.", DRAW: "A draw.", LOSS: "You lose."}
_TEAM_VERDICTS = {WIN: "Your team wins.", DRAW: "A draw.", LOSS: "Your team loses."}


class Score:
    """The results of a person's side."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self.games: dict[int, tuple[int, float]] = {}  # [number]: its result and its return

    def add(self, number: int, playthrough: Playthrough, seat: int) -> None:
        returns, side = playthrough.returns, self._game.sides.of_seat[seat]
        result = _CUT_SHORT if playthrough.was_cut_short else result_among(returns, side)
        self.games[number] = result, returns.item(side)

    @property
    def _unit(self) -> str:
        """What returns are counted in, if they say more than the results do."""
        if "poker" in self._game.name or "holdem" in self._game.name:
            return "chips"
        are_plain = all(paid in (-1, 0, 1) for _, paid in self.games.values())
        return "" if are_plain and not self._game.sides.is_cooperative else "points"

    def verdict(self, number: int, has_partners: bool) -> str:
        result, paid = self.games[number]
        if result == _CUT_SHORT:
            said = "The game was cut short."
        elif self._game.sides.is_cooperative:
            said = "The game is over."
        else:
            said = (_TEAM_VERDICTS if has_partners else _VERDICTS)[result]
        return f"{said} {self._unit.title()}: {_signed(paid)}." if self._unit else said

    @property
    def figures(self) -> list[tuple[str, str]]:
        """Each with the words that follow it."""
        counts = Counter(result for result, _ in self.games.values())
        tally = {"won": counts[WIN], "drawn": counts[DRAW], "lost": counts[LOSS]}
        if self._game.sides.is_cooperative:
            tally = {"played": len(self.games)}
        elif counts[_CUT_SHORT]:
            tally["cut short"] = counts[_CUT_SHORT]
        figures = [(str(count), word) for word, count in tally.items()]
        if self._unit:
            total = sum(paid for _, paid in self.games.values())
            figures.append((_signed(total), f"{self._unit} in all"))
        return figures

    def __str__(self) -> str:
        return ", ".join(map(" ".join, self.figures)) + "."


def _signed(paid: float) -> str:
    return f"{round(paid, 2):+g}" if round(paid, 2) else "0"


def result_in_words(playthrough: Playthrough, seat_names: Sequence[str]) -> str:
    sides, returns = playthrough.game.sides, playthrough.returns
    cut = "The game was cut short. " if playthrough.was_cut_short else ""
    if sides.is_cooperative:
        return f"{cut}The return is {returns[0]:z.4g}."
    if not sides.are_alike:  # so the higher return need not be the better play
        each = (
            f"{paid:z.4g} for {seat_names[first]}" + ("'s side" if partners else "")
            for (first, *partners), paid in zip(sides.seats, returns, strict=True)
        )
        return f"{cut}Returns: {', '.join(each)}."
    if cut:
        return cut.strip()
    best = int(returns.argmax())
    if result_among(returns, best) != WIN:
        return "A draw."
    winners = [seat_names[seat] for seat in sides.seats[best]]
    paid = "" if returns[best] == 1 else f", with a return of {returns[best]:z.4g}"
    return f"{in_words(winners)} win{'' if len(winners) > 1 else 's'}{paid}."
