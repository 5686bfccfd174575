"""Hands an agent on to programs that do not have this package."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.api.players import choose_game, player
from selfplay.errors import SpecError
from selfplay.notation import parse_spec
from selfplay.runtime.storage.files import as_path, write_atomically

_PACKAGES = ("torch", "onnx", "onnxscript", "onnxruntime")


def export(agent: Any, onnx: str | Path, env: Any = None, *, learner: Any = None) -> Path:
    """Write a neural agent as an ONNX file. One with your own network needs `learner=factory`.

    The file takes `observation`, `mask` and `seat`, and gives `probabilities` and `value`, each
    with a row for each turn. An observation that is one array keeps its shape. Any other is
    flattened, less its mask, as by `gymnasium.spaces.flatten`. With `history` it is flat, and is
    followed by each of the seat's `memory` earlier observations and its one-hot action, the latest
    first, or zeros. Rounding may decide a `deterministic` agent's near-tie differently.

    A picture is given at its full size, as float32 from 0 to 255. A `gru` also takes `memory`,
    which is zeros at a seat's first turn, and gives `next_memory` for that seat's next.

    Where actions go part by part, `mask` and `probabilities` are [row, part, choice]. A continuous
    part's mask allows only entry 0, and its probabilities are a mean and a standard deviation. A
    further output, `action`, has the likeliest value of each part, in the environment's units.

    `env` is for an agent of your own `Rules`, which no file imports.
    """
    path = as_path(onnx)
    if path.suffix == ".npz" or path.is_dir():
        raise SpecError(f"{path} is no name for an ONNX file; give one such as agent.onnx")
    if env is not None:
        choose_game(env, [], {})  # which defines its class; the network keeps to its own game
    made = player(agent, learner=learner)
    if not isinstance(made.policy, NetworkPolicy):
        raise SpecError(
            f"only a network can be exported, and {made.name} is not one; give an agent of a "
            "neural learner such as mmd, with no options"
        )
    if missing := [name for name in _PACKAGES if not find_spec(name)]:
        raise SpecError(f"export needs {missing[0]}; install selfplay-league with [onnx]")
    from selfplay.algorithms.neural.exporting import as_onnx

    facts = {
        "agent": made.name,
        "env": str(parse_spec(made.game.description["env"])),
        "seats": ",".join(map(str, made.seats)),
    }
    write_atomically(path, as_onnx(made.policy, made.game.numberings, facts))
    return path
