"""Processes that step the environments of one job.

Each lane's `Episode` lives in one worker, which is told every seed and action, so the results are
the same for any number of workers. Positions and observations come back through shared memory. The
little that is left comes in one message for each batch of lanes.
"""

import multiprocessing
import os
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from loky.backend import get_context, reduction

from selfplay.budget import Budget
from selfplay.errors import GameError, SelfplayError
from selfplay.games.checks.speed import time_moves
from selfplay.games.game import Game
from selfplay.games.live.following import new_episode
from selfplay.games.live.remote import RemoteEpisode, Report, Reporter, shown_spaces
from selfplay.games.live.shared_memory import map_table, memory_of, table_layout
from selfplay.processes import ONE_THREAD, follow_parent

SILENT_SECONDS = 60  # a worker that takes no step for so long has hung
SPARE_LANES = 128  # for the job's evaluations

# Below these, the messages or the start of the workers cost more than they save.
_SECONDS_A_MOVE, _SECONDS_A_WORKER = 50e-6, 5.0
_IN_OWN_PROCESS = "With workers = 1, the job's own process plays the games"


def obstacle_to_workers(game: Game) -> str | None:
    try:
        reduction.dumps(game)
    except Exception:
        return "what makes its environments cannot be pickled"
    return time_moves(game).obstacle


def useful_workers(game: Game, cores: int, budget: Budget) -> int:
    """As many of the cores as would make a job with this budget end sooner."""
    if cores < 2 or game.has_model or obstacle_to_workers(game):
        return 1
    seconds, findings = time_moves(game).seconds_a_move, game.findings
    a_game = seconds * findings.moves
    a_unit = {"games": a_game, "steps": a_game / max(1, findings.steps), "minutes": 60}
    repaid = int(budget.amount * a_unit[budget.unit] / _SECONDS_A_WORKER)
    return max(1, min(cores, repaid)) if seconds >= _SECONDS_A_MOVE else 1


class EnvWorkers:
    """Lane n is played by worker n % processes. They end with `close`, or with this object."""

    def __init__(self, game: Game, lanes: int, processes: int) -> None:
        self.game, self.lanes = game, lanes
        shown, all_lanes = shown_spaces(game), lanes + SPARE_LANES
        layout = table_layout(shown, game.actions, game.seats, all_lanes, processes)
        self._pipes: list[Any] = []
        self._processes: list[Any] = []
        self.close = weakref.finalize(self, _kill, self._processes)
        lifeline, self._held_end = multiprocessing.Pipe(duplex=False)
        _allow_children()
        # The file is needed only until all have mapped it, so a kill leaves nothing behind.
        with tempfile.TemporaryDirectory(prefix="selfplay-", ignore_cleanup_errors=True) as folder:
            path, packed_game = str(Path(folder, "views")), bytes(reduction.dumps(game))
            self._table = map_table(path, layout, "w+")
            for number in range(processes):
                ours, theirs = multiprocessing.Pipe()
                arguments = lifeline, theirs, packed_game, path, layout, number
                # loky, unlike multiprocessing, does not run the user's script again in a worker.
                process = get_context("loky").Process(
                    target=_serve, args=arguments, env=ONE_THREAD, daemon=True
                )
                process.start()
                theirs.close()
                self._pipes.append(ours)
                self._processes.append(process)
            for number in range(processes):
                self._receive(number)

    def episodes(self, count: int, first: int = 0) -> list[RemoteEpisode]:
        lanes = range(first, first + count)
        return [RemoteEpisode(self.game, lane, memory_of(self._table, lane)) for lane in lanes]

    def play(self, requests: Iterable[tuple[RemoteEpisode, Any, bool]]) -> None:
        """`Episode.play` for each episode, with its arguments."""
        episodes, orders = defaultdict(list), defaultdict(list)
        for episode, argument, is_start in requests:
            number = episode.lane % len(self._pipes)
            episodes[number].append(episode)
            orders[number].append(episode.order(argument, is_start))
        for number, share in orders.items():
            with suppress(OSError):  # if it has died, waiting for its answer says so
                self._pipes[number].send_bytes(pickle.dumps(share))
        for number, waiting in episodes.items():
            for episode, report in zip(waiting, self._receive(number), strict=True):
                episode.receive(report)

    def _receive(self, number: int) -> list[Report]:
        try:
            self._wait_for(number)
            answer = pickle.loads(self._pipes[number].recv_bytes())
            if isinstance(answer, SelfplayError):
                raise answer
        except (EOFError, OSError):
            (process := self._processes[number]).join(1)
            cause = f"exit code {process.exitcode}; it crashed, or ran out of memory"
            raise self._failure(f"has died, with {cause}") from None
        except BaseException:  # the workers are out of step with the arena, for good
            self.close()
            raise
        return answer

    def _wait_for(self, number: int) -> None:
        """Seconds are counted one by one, so that a suspended machine does not look like a hang."""
        progress = self._table["progress"]
        silent, steps = 0, progress[number]
        while not self._pipes[number].poll(1):
            silent, steps = silent + 1 if progress[number] == steps else 0, progress[number]
            if silent >= SILENT_SECONDS:
                raise self._failure(f"has hung: it took no step for {SILENT_SECONDS} s")

    def _failure(self, what: str) -> GameError:
        self.close()
        return GameError(f"a worker process that plays {self.game.name} {what}. {_IN_OWN_PROCESS}")


def _allow_children() -> None:
    """A daemon, such as a Dask worker, may have none. Ours are safe, since they follow it."""
    multiprocessing.current_process().daemon = False


def _kill(processes: list[Any]) -> None:
    for process in processes:
        if process.is_alive():
            os.kill(process.pid, 9)  # one that has hung may not hear anything gentler
        process.join()


def _serve(
    lifeline: Connection,
    pipe: Connection,
    packed_game: bytes,
    path: str,
    layout: np.dtype,
    number: int,
) -> None:
    follow_parent(lifeline)
    _allow_children()  # a game may start processes of its own
    table = map_table(path, layout, "r+")
    progress = table["progress"]
    reporters: dict[int, Reporter] = {}
    reports: list[Report] = []
    try:
        game = pickle.loads(packed_game)
        while True:
            pipe.send_bytes(pickle.dumps(reports))
            reports = []
            for lane, argument, needs in pickle.loads(pipe.recv_bytes()):
                if lane not in reporters:
                    episode = new_episode(game, game.make_env())
                    reporters[lane] = Reporter(episode, memory_of(table, lane))
                reports.append(reporters[lane].play(argument, needs))
                progress[number] += 1
    except (EOFError, ConnectionError):  # the parent has gone
        pass
    except SelfplayError as error:
        pipe.send_bytes(pickle.dumps(error))
    except Exception as error:
        failure = f"a worker process failed ({type(error).__name__}: {error}). {_IN_OWN_PROCESS}"
        pipe.send_bytes(pickle.dumps(GameError(failure)))
