"""An `Episode` in a worker process, and its stand-in in the arena's process.

The position and the observations' arrays are in shared memory. A report has whatever else has
changed, which after most moves is nothing.
"""

import pickle
from typing import Any, NamedTuple

from gymnasium import Space

from selfplay.games.flat import state_space
from selfplay.games.game import Game
from selfplay.games.live.copying import copied_view
from selfplay.games.live.episode import Episode
from selfplay.games.live.shared_memory import LaneMemory, SharedPosition, fetch, store
from selfplay_envs.model import Position

# A lane, and then a seed with `needs_key` and `needs_state`, or else an action with None.
Order = tuple[int, Any, tuple[bool, bool] | None]


class _Ending(NamedTuple):
    truncated: list[bool]
    capped: bool
    views: list[tuple[Any, Any]]
    last_choices: list[tuple[int, list[int]] | None]  # [seat]: its last key and legal actions


# The mover's pickled view and the pickled `central`, if they have changed, and any ending. It is a
# plain tuple, which is quicker to send, since there is one for every move.
Report = tuple[bytes | None, bytes | None, _Ending | None]


def shown_spaces(game: Game) -> list[Space]:
    """Each seat's observation, and then the parts of `Episode.central`."""
    observed = list(map(game.env.observation_space, game.env.possible_agents))
    state = state_space(game)
    return observed + (observed if state is None else [state])


class Reporter:
    """The worker's end."""

    def __init__(self, episode: Episode, memory: LaneMemory) -> None:
        self._episode, self._slots = episode, memory.slots
        self._shared = SharedPosition(episode.position, memory)
        self._reported: dict[int | str, bytes] = {}  # in this game, by seat or as "central"

    def play(self, argument: Any, needs: tuple[bool, bool] | None) -> Report:
        episode, central = self._episode, None
        if needs:
            (episode.needs_key, episode.needs_state), self._reported = needs, {}
        playing = episode.play(argument, is_start=needs is not None)
        self._shared.store()
        if episode.needs_state and not episode.position.in_round:
            slots = self._slots[episode.game.seats :]
            central = self._if_changed("central", list(map(store, episode.central, slots)))
        if not playing:
            return None, central, self._ending()
        return self._if_changed(episode.mover, self._view(episode.mover)), central, None

    def _if_changed(self, name: int | str, value: Any) -> bytes | None:
        before, self._reported[name] = self._reported.get(name), pickle.dumps(value)
        return None if self._reported[name] == before else self._reported[name]

    def _view(self, seat: int) -> tuple[Any, Any]:
        observation, info = self._episode.views[seat]
        return store(observation, self._slots[seat]), info

    def _ending(self) -> _Ending:
        episode, position = self._episode, self._episode.position
        seats = episode.game.every_seat
        choices = [
            (position.key, position.legal[: position.count].tolist())
            if episode.read_last_view(seat)
            else None
            for seat in seats
        ]
        return _Ending(episode.truncated, episode.capped, list(map(self._view, seats)), choices)


class RemoteEpisode:
    """All that a lane reads of an `Episode`, kept up to date from a worker's reports."""

    playing = capped = cut_short = copies = needs_state = False
    needs_key = True

    def __init__(self, game: Game, lane: int, memory: LaneMemory) -> None:
        self.game, self.lane, self._slots = game, lane, memory.slots
        self.position = Position(0, game.actions, game.seats)
        self._shared = SharedPosition(self.position, memory)
        self.views: list[tuple[Any, Any]] = [(None, {})] * game.seats
        self._shared_views = self.views.copy()  # whose arrays the worker writes again

    def order(self, argument: Any, is_start: bool) -> Order:
        """What the worker needs for `Episode.play`."""
        return self.lane, argument, (self.needs_key, self.needs_state) if is_start else None

    def receive(self, report: Report) -> None:
        view, central, ending = report
        mover, self.playing = self._shared.load(), ending is None
        if central:
            self.central = list(map(fetch, pickle.loads(central), self._slots[self.game.seats :]))
        if ending:
            self.truncated, self.capped, views, self._last_choices = ending
            self.cut_short = any(self.truncated)
            self.views = [copied_view(*self._fetch(seat, *each)) for seat, each in enumerate(views)]
            return
        if view:
            self._shared_views[mover] = self._fetch(mover, *pickle.loads(view))
        seen = self._shared_views[mover]
        self.views[mover] = copied_view(*seen) if self.copies else seen

    def _fetch(self, seat: int, observation: Any, info: Any) -> tuple[Any, Any]:
        return fetch(observation, self._slots[seat]), info

    def read_last_view(self, seat: int) -> bool:
        if choices := self._last_choices[seat]:
            position, (key, legal) = self.position, choices
            position.key, position.count, position.legal[: len(legal)] = key, len(legal), legal
        return bool(choices)
