"""Who takes each seat, around a person or the player that is being watched."""

from collections.abc import Mapping, Sequence

from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.play.traits import traits_of
from selfplay.players.player import Player


def seats_named(name: str, game: Game) -> tuple[int, ...]:
    """A seat by its number or name, the seats of a side by its name, or all of them."""
    named = dict(zip(game.sides.names, game.sides.seats, strict=True))
    named |= dict.fromkeys(("alternate", "random"), game.every_seat)
    for names in (game.env.possible_agents, traits_of(game).seat_names, game.every_seat):
        named |= {str(each): (seat,) for seat, each in enumerate(names)}
    found = {each.lower(): seats for each, seats in named.items()}.get(name.lower())
    if found is None:
        raise SpecError(unknown("seat", name, named))
    return found


def around(seat: int, players: Sequence[Player], game: Game) -> dict[int, Player]:
    """[seat] -> its player, for the seats of the other sides, and for more if there are more.

    One player takes all the other sides. Several take one side each, in turn after the side of
    `seat`, or else one seat each, in turn after `seat`.
    """
    sides, own = game.sides, game.sides.of_seat[seat]
    others = [sides.seats[(own + step) % len(sides)] for step in range(1, len(sides))]
    if len(players) == game.seats - 1:
        return {(seat + 1 + step) % game.seats: player for step, player in enumerate(players)}
    if len(players) not in (1, len(others)):
        by_side = f", one for each of {len(others)} other sides" if len(others) > 1 else ""
        by_side = by_side if sides.has_teams else ""
        raise SpecError(
            f"{game.name} has {game.seats} seats; give one player for the rest{by_side}, "
            f"or one for each other seat, not {len(players)}"
        )
    return {each: players[at % len(players)] for at, side in enumerate(others) for each in side}


def line_up(seat: int, players: Sequence[Player], game: Game) -> list[Player]:
    """[seat], for a game among players. The first takes `seat`, and any partners that it has."""
    first, *rest = players
    if game.sides.is_cooperative and len(rest) == 1:
        return [first if each == seat else rest[0] for each in game.every_seat]
    others = around(seat, rest, game) if rest else {}
    return [others.get(each, first) for each in game.every_seat]


def seats_by_player(players: Mapping[int, Player], seat_names: Sequence[str]) -> dict[str, str]:
    """[a player's name] -> its seats, in words."""
    held: dict[str, list[str]] = {}
    for seat, player in sorted(players.items()):
        held.setdefault(player.name, []).append(seat_names[seat])
    return {name: in_words(seats) for name, seats in held.items()}


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
