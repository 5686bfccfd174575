"""`selfplay run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from selfplay.cli.arguments import Limit, Mapped, Mask, Model, Rewards, Sides, game_options
from selfplay.errors import SpecError
from selfplay.importing import import_for_good
from selfplay.terminal import note

_CONNECT_SECONDS = 10


@contextmanager
def _dask_client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise SpecError("--cluster needs Dask; install selfplay-league with [cluster]") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SpecError(
            f"--cluster: no Dask scheduler answers at {address} ({error}); "
            "give it as tcp://HOST:PORT"
        ) from None
    with client:
        if not client.nthreads():
            note(f"Waiting for workers to join {address}.")
        yield client


def command(
    league: Annotated[
        Path | None, typer.Argument(help="A league file. By default, three curricula.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. By default a new one under runs/.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(help="The number of seeds.")] = None,
    games: Annotated[
        str | None, typer.Option(metavar="N", help="Each agent's training games.")
    ] = None,
    steps: Annotated[
        str | None, typer.Option(metavar="N", help="Or its steps: moves, or rounds of moves.")
    ] = None,
    minutes: Annotated[
        str | None, typer.Option(metavar="M", help="Or its minutes of training, for each seed.")
    ] = None,
    env: Annotated[str | None, typer.Option(help="A registry id or module:factory.")] = None,
    engine: Annotated[str | None, typer.Option(help="auto, aec or compiled.")] = None,
    mapped: Mapped = False,
    model: Model = None,
    rewards: Rewards = None,
    mask: Mask = None,
    sides: Sides = None,
    limit: Limit = None,
    jobs: Annotated[int | None, typer.Option(help="Processes. By default one a core.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes for one job's games. By default the idle cores.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or extend it.")
    ] = False,
    accept_changed_code: Annotated[
        bool,
        typer.Option("--accept-changed-code", help="Resume although your own code has changed."),
    ] = False,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Write event files in the run's folder.")
    ] = False,
    cross_play: Annotated[
        bool | None,
        typer.Option(help="Play the agents against each other. By default, where not exact."),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="tcp://HOST:PORT", help="A Dask scheduler to run on.")
    ] = None,
) -> None:
    """Train a league's agents over many seeds, and compare them."""
    import_for_good("selfplay.api.running")
    from selfplay.api.running import run_league
    from selfplay.cli.compare import print_summary

    given: dict[str, Any] = {"seeds": seeds, "games": games, "env": env, "engine": engine}
    given |= {"steps": steps, "minutes": minutes, "cross_play": cross_play, "workers": workers}
    given["tensorboard"] = tensorboard or None
    overrides: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    overrides |= game_options(mapped, None, limit, rewards, mask, model, sides)
    overrides["accept_changed_code"] = accept_changed_code
    with _dask_client(cluster) as client:
        run = run_league(league, out, jobs, resume, executor=client, **overrides)
    print_summary(run)
    note(f"\nSaved in {run.path} ({run.manifest['engine']} engine). Open report.html there.")
