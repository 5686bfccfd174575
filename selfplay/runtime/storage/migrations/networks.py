"""The step to format 3 for neural learners: their options, and their arrays wherever those lie."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from selfplay.arrays import Arrays, nested, within
from selfplay.notation import parse_spec

_LEARNERS = ("mmd", "ppo", "dqn", "alphazero")
# Format 1's `ppo` was MaskablePPO, and stored its arrays under that library's names.
_MODULES = {
    "mlp_extractor.policy_net": "layers",
    "mlp_extractor.value_net": "value_layers",
    "action_net": "policy_head",
    "value_net": "value_head",
}
_MOMENTS = {"exp_avg": "mean", "exp_avg_sq": "square", "step": "step"}


def manifest_networks(manifest: dict[str, Any]) -> None:
    for agent in manifest["league"]["agents"].values():
        _replace_net_arch(agent)
        _pin_options(agent["learner"], manifest["format"])


def agent_networks(meta: dict[str, Any], arrays: Arrays) -> None:
    _migrate_arrays(arrays, {})
    _migrate_facts(meta, within("learner", arrays), meta["format"])


def checkpoint_networks(meta: dict[str, Any], arrays: Arrays) -> None:
    _migrate_arrays(arrays, meta.get("borrowed", {}))
    for place, agent in enumerate(meta.get("agents", ())):
        _migrate_facts(agent, within(f"agents/{place}/learner", arrays), meta["format"])


def _migrate_facts(facts: dict[str, Any], arrays: Arrays, format: int) -> None:
    learner = facts["learner"]
    if not isinstance(learner, dict) or learner.get("name") not in _LEARNERS:
        return
    if learner.get("net_arch") is not None:
        inputs = len((within("network", arrays) or arrays)["scales.factor"])
        facts["layout"] = (
            f"a network of tanh layers {learner['net_arch']} for each head, "
            f"from {inputs} inputs to 1 values"
        )
    _replace_net_arch(facts)
    _pin_options(learner, format)
    if facts["game"]["kind"] == "live":
        learner.setdefault("deterministic", False)
    if "residual blocks" in facts["layout"]:  # the axis was guessed, perhaps wrongly
        planes = "last" if "planes last" in facts["layout"] else "first"
        learner["network"] = {"name": "resnet", **parse_spec(learner["network"]).options}
        learner["network"]["planes"] = planes


def _pin_options(learner: Any, format: int) -> None:
    """What is now worked out from the game was the same for all."""
    if isinstance(learner, dict) and learner.get("name") in _LEARNERS:
        learner |= {"share_parameters": True, "normalize_observation": False, "threshold": 0.0}
        if learner["name"] in ("mmd", "ppo"):
            learner |= {"critic": "own", "by_parts": False}
        if format == 1:
            learner["memory"] = 0  # it saw no history


def _replace_net_arch(holder: Any) -> None:
    """At any depth, since a rival or an exploiter may name a learner too."""
    if isinstance(holder, dict):
        if isinstance(holder.get("learner"), str) and "net_arch" in holder["learner"]:
            holder["learner"] = parse_spec(holder["learner"]).plain()
        if holder.get("name") == "ppo" and (layers := holder.pop("net_arch", None)) is not None:
            towers = {"hidden": layers, "activation": "tanh", "shared": False}
            holder["network"] = {"name": "mlp", **towers}
    for inner in holder.values() if isinstance(holder, dict) else holder:
        if isinstance(inner, dict | list):
            _replace_net_arch(inner)


def _prefixes(names: Iterable[str], ending: str) -> list[str]:
    return [name.removesuffix(f"/{ending}") for name in names if name.endswith(f"/{ending}")]


def _migrate_arrays(arrays: Arrays, borrowed: dict[str, list[str]]) -> None:
    """`borrowed` names a checkpoint's arrays that are stored as its agents'."""
    for prefix in _prefixes(arrays, "weights/action_net.weight"):
        old = {name: arrays.pop(f"{prefix}/{name}") for name in within(prefix, arrays)}
        is_snapshot = f"{prefix.rpartition('/')[0]}/joined" in arrays
        arrays |= nested(prefix, _ppo_weights(old) if is_snapshot else _ppo_state(old))
    names = [*arrays, *borrowed]
    for prefix in _prefixes(names, "network/scales.adapts"):
        # The moves since its last update are dropped.
        for name in names:
            if name.startswith(f"{prefix}/rollout/"):
                arrays.pop(name, None)
                borrowed.pop(name, None)
        if f"{prefix}/replay/added" in names:
            arrays[f"{prefix}/epsilon"] = np.array(0.1)  # until its next update
        before, after = "examples/to_come", "examples/returns_to_go"
        if f"{prefix}/{before}" in arrays:
            arrays[f"{prefix}/{after}"] = arrays.pop(f"{prefix}/{before}")
        if f"{prefix}/{before}" in borrowed:
            borrowed[f"{prefix}/{after}"] = [borrowed.pop(f"{prefix}/{before}")[0], after]


def _ppo_weights(old: Arrays) -> Arrays:
    """Nothing was scaled then, so nothing may be now."""
    weights = _converted(within("weights", old))
    inputs = weights.get("layers.0.weight", weights["policy_head.weight"]).shape[1] - 2
    ones, zeros = np.ones(inputs, np.float32), np.zeros(inputs, np.float32)
    scales = {"factor": ones, "shift": zeros, "low": ones, "high": zeros}
    scales |= {"reward": np.ones((), np.float32), "adapts": np.array(False)}
    return weights | {f"scales.{name}": array.copy() for name, array in scales.items()}


def _converted(old: Arrays) -> Arrays:
    """Arrays by the names of the weights. A first layer saw the seat's number, not its code."""
    new = {
        name.replace(module, renamed, 1): array
        for name, array in old.items()
        for module, renamed in _MODULES.items()
        if name.startswith(f"{module}.")
    }
    has_layers = "layers.0.weight" in new
    for first in ("layers.0", "value_layers.0") if has_layers else ("policy_head", "value_head"):
        if (weights := new[f"{first}.weight"]).ndim == 2:
            new[f"{first}.weight"] = np.insert(weights, -1, 0, axis=1)
    return new


def _ppo_state(old: Arrays) -> Arrays:
    state = {"counts": np.zeros(2, np.int64), "returns": np.zeros(4), "figures": np.zeros((2, 4))}
    weights = within("weights", old)
    for moment, renamed in _MOMENTS.items():
        unstepped = {
            n: np.zeros(() if moment == "step" else w.shape, "f") for n, w in weights.items()
        }
        stored = {n: old.get(f"optimizer/{n}/{moment}", zero) for n, zero in unstepped.items()}
        state |= {f"optimiser/{n}/{renamed}": array for n, array in _converted(stored).items()}
    return state | nested("network", _ppo_weights(old))
