"""`selfplay export`."""

from pathlib import Path
from typing import Annotated

import typer

from selfplay.cli.arguments import Learner
from selfplay.cli.output import print_text


def command(
    agent: Annotated[str, typer.Argument(help="The path of a saved neural agent.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")],
    env: Annotated[
        str | None, typer.Option(metavar="MODULE:CLASS", help="Its game, if that is your Rules.")
    ] = None,
    learner: Learner = None,
) -> None:
    """Write an agent's network for ONNX Runtime, and print the file's path."""
    import selfplay

    print_text(str(selfplay.export(agent, onnx, env)))
