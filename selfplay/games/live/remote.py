"""An `Episode` in a worker process, and its stand-in in the arena's process."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gymnasium import Space

from selfplay.games.flat import state_space
from selfplay.games.game import Game
from selfplay.games.live.copying import copied_view
from selfplay.games.live.episode import Episode
from selfplay.games.live.shared_views import fetch, store
from selfplay_envs.model import Position

# A lane, and then a seed with `needs_key` and `needs_state`, or else an action with None.
Order = tuple[int, Any, tuple[bool, bool] | None]
# The scores, `in_round`, `central` if it is new, and then a decision or an `_Ending`. These are
# plain tuples, which are quicker to send, since there is one of each for every move.
Report = tuple[Sequence[float], bool, list[Any] | None, Any]


class _Ending(NamedTuple):
    truncated: list[bool]
    capped: bool
    views: list[tuple[Any, Any]]
    last_choices: list[tuple[int, list[int]] | None]  # [seat]: its last key and legal actions


def shown_spaces(game: Game) -> list[Space]:
    """Each seat's observation, and then the parts of `Episode.central`."""
    observed = list(map(game.env.observation_space, game.env.possible_agents))
    state = state_space(game)
    return observed + (observed if state is None else [state])


class Reporter:
    """The worker's end. `slots` has shared room for each of the `shown_spaces`."""

    def __init__(self, episode: Episode, slots: list[Any]) -> None:
        self._episode, self._slots = episode, slots
        self._has_teams = episode.game.sides.has_teams
        self._legal: list[int] | None = None  # as last reported

    def play(self, argument: Any, needs: tuple[bool, bool] | None) -> Report:
        episode, central = self._episode, None
        if needs:
            (episode.needs_key, episode.needs_state), self._legal = needs, None
        playing = episode.play(argument, is_start=needs is not None)
        if episode.needs_state and not episode.in_round:
            central = list(map(store, episode.central, self._slots[episode.game.seats :]))
        scores = episode.totals() if self._has_teams else episode.scores
        return scores, episode.in_round, central, self._decision() if playing else self._ending()

    def _view(self, seat: int) -> tuple[Any, Any]:
        observation, info = self._episode.views[seat]
        return store(observation, self._slots[seat]), info

    def _choices(self) -> tuple[int, list[int]]:
        position = self._episode.position
        return position.key, position.legal[: position.count].tolist()

    def _decision(self) -> tuple[Any, ...]:
        mover, (key, legal) = self._episode.mover, self._choices()
        is_new, self._legal = legal != self._legal, legal
        return mover, self._view(mover), key, legal if is_new else None

    def _ending(self) -> _Ending:
        episode = self._episode
        seats = episode.game.every_seat
        choices = [self._choices() if episode.read_last_view(seat) else None for seat in seats]
        return _Ending(episode.truncated, episode.capped, list(map(self._view, seats)), choices)


class RemoteEpisode:
    """All that a lane reads of an `Episode`, kept up to date from a worker's reports."""

    playing = capped = cut_short = copies = needs_state = False
    needs_key = True

    def __init__(self, game: Game, lane: int, slots: list[Any]) -> None:
        self.game, self.lane, self._slots = game, lane, slots
        self.position = Position(0, game.actions, game.seats)
        self.views: list[tuple[Any, Any]] = [(None, {})] * game.seats

    def order(self, argument: Any, is_start: bool) -> Order:
        """What the worker needs for `Episode.play`."""
        return self.lane, argument, (self.needs_key, self.needs_state) if is_start else None

    def receive(self, report: Report) -> None:
        self.scores, self.in_round, central, outcome = report
        if central is not None:
            self.central = list(map(fetch, central, self._slots[self.game.seats :]))
        self.playing = type(outcome) is tuple
        if self.playing:
            self.mover, view, key, legal = outcome
            self._see(self.mover, view, self.copies)
            self._show(self.mover, key, legal)
        else:
            self.truncated, self.capped, views, self._last_choices = outcome
            self.cut_short = any(self.truncated)
            for seat, view in enumerate(views):
                self._see(seat, view, copies=True)

    def totals(self) -> Sequence[float]:
        return self.scores

    def read_last_view(self, seat: int) -> bool:
        if choices := self._last_choices[seat]:
            self._show(seat, *choices)
        return bool(choices)

    def _see(self, seat: int, sent: tuple[Any, Any], copies: bool) -> None:
        view = fetch(sent[0], self._slots[seat]), sent[1]
        self.views[seat] = copied_view(*view) if copies else view

    def _show(self, seat: int, key: int, legal: list[int] | None) -> None:
        position = self.position
        position.mover, position.key = seat, key
        if legal is not None:
            position.count, position.legal[: len(legal)] = len(legal), legal
