"""One game among any players, to look at."""

import os
from contextlib import closing
from typing import Any

from selfplay.api.players import Seeded, gather
from selfplay.errors import SpecError
from selfplay.league.file.schema import as_list
from selfplay.play.recording import Bounds, Recorder, Recording
from selfplay.play.seating import line_up, seats_named
from selfplay.runtime.storage.files import as_path


def watch(
    *players: Any,
    env: Any = None,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    seat: int | str | None = None,
    reveal: bool = False,
    **game_options: Any,
) -> Recording:
    """Record one game, and save it as the GIF `out` if that is given.

    The recording shows itself in a notebook, and its `show()` plays it in a window.
    One player takes every seat. Of several, the first takes the side of `seat`, and the rest are
    one for all the other sides, one for each other side, or one for each other seat.
    The game is seen from the first player's seat, and only `reveal` shows what that cannot know.
    `game_options` are as for `match`.
    """
    seed, given = Seeded.check({"seed": seed}).seed, [p for each in players for p in as_list(each)]
    if not given:
        raise SpecError('give a player to watch, as in watch("random")')
    if out is not None and (as_path(out).suffix.lower() != ".gif" or as_path(out).is_dir()):
        raise SpecError(f"a recording is a GIF, so give a file whose name ends in .gif, not {out}")
    game, gathered = gather(given, env, game_options, prefers_ours=True)
    seats = gathered[0].seats if seat is None else seats_named(str(seat), game)
    first = seats[seed % len(seats)] if seat in ("random", "alternate") else seats[0]
    seated = line_up(first, gathered, game)
    with closing(Recorder(game, reveal)) as recorder:
        recording = recorder.record(seated, first, seed, Bounds())
    if out is not None:
        recording.save(out)
    return recording
