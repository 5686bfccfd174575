"""From a learner's spec to a learner."""

import inspect
import json
from typing import Any

from selfplay.algorithms.learner import Learner
from selfplay.algorithms.neural.learner import require_pytorch
from selfplay.algorithms.neural.options import LAYOUT_OPTIONS, TRUNKS, is_own
from selfplay.algorithms.python import PlainLearner, PythonLearner
from selfplay.algorithms.registry import LEARNERS
from selfplay.budget import Budget
from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.notation import Spec, parse_spec, plain
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.specs.imports import load_code, names_code
from selfplay.specs.vouching import vouched

_METHODS = [name for name in vars(PlainLearner) if not name.startswith("_")]
_ARGUMENTS = ("observation_size", "actions", "seed")


def _own_class(spec: Spec) -> type:
    kind = load_code(spec)
    if not isinstance(kind, type):
        raise SpecError(f"{spec.name} is not a class; give the learner's class itself")
    for method in _METHODS:
        wanted = list(inspect.signature(getattr(PlainLearner, method)).parameters)
        if not _takes(inspect.getattr_static(kind, method, None), wanted):
            raise SpecError(f"the learner {spec.name} needs a method {method}({', '.join(wanted)})")
    return kind


def _takes(method: Any, arguments: list[str]) -> bool:
    if not inspect.isfunction(method):
        return method is not None  # a static or decorated method shows its faults when called
    try:
        inspect.signature(method).bind(*arguments)
    except TypeError:
        return False
    return True


def _own_options(kind: type, given: dict[str, Any]) -> dict[str, Any]:
    """As a saved agent would get them back, with the defaults that a league file can hold."""
    signature = inspect.signature(kind)
    parameters = list(signature.parameters.values())[len(_ARGUMENTS) :]
    try:
        signature.bind(*_ARGUMENTS, **given)
    except TypeError as error:
        names = [parameter.name for parameter in parameters]
        for name in given:
            if f"unexpected keyword argument {name!r}" in str(error):
                raise SpecError(unknown(f"option of {kind.__name__}", name, names)) from None
        call = f"{kind.__name__}({', '.join(_ARGUMENTS)}, **options)"
        raise SpecError(f"cannot call {call}: {error}") from None
    defaults = {p.name: p.default for p in parameters if type(p.default) in (bool, int, float, str)}
    return defaults | json.loads(json.dumps(given, default=_as_literal))


def _as_literal(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise SpecError(f"an option is a number, text, a list or a table, not {value!r}")
    return value.tolist()


def resolve_learner(spec: Spec) -> Spec:
    """Check the options and write out their defaults, so that no later default changes a run."""
    if names_code(spec):
        return Spec(spec.name, _own_options(_own_class(spec), spec.options), spec.target)
    model = LEARNERS.find(spec.name).Options
    options = plain(model.check(spec.options).model_dump())
    stated = {
        name: value
        for name, value in options.items()
        if value is not None or model.model_fields[name].default is not None
    }
    resolved, code = Spec(spec.name, stated), own_code(spec)
    return _with(resolved, network=code) if code and code.target else resolved


def _with(spec: Spec, **options: Any) -> Spec:
    return Spec(spec.name, spec.options | options, spec.target)


def _network(spec: Spec) -> Spec:
    return parse_spec(spec.options.get("network") or "mlp")


def own_code(spec: Spec) -> Spec | None:
    """The user's code that a learner is made of: its class, or its network's factory."""
    if names_code(spec):
        return spec
    return _network(spec) if is_own(_network(spec)) else None


def code_name(saved: SavedAgent) -> str:
    """What the file calls any code of the user's that it needs."""
    spec = parse_spec(saved.facts.learner)
    return _network(spec).name if spec.name in LEARNERS else spec.name


def unscheduled(spec: Spec) -> Spec:
    """For a learner that is like the agent, but anneals over games of its own."""
    return spec if names_code(spec) else spec.without("anneal_games")


def require_device(spec: Spec) -> None:
    """This machine must have any device that the spec names."""
    if not names_code(spec) and spec.options.get("device", "auto") not in ("auto", "cpu"):
        require_pytorch()
        from selfplay.algorithms.neural.device import find_device

        find_device(spec.options["device"])


def shaped_like(spec: Spec, saved: SavedAgent) -> Spec:
    """With the saved agent's network, as far as the spec leaves that open."""
    theirs = parse_spec(saved.facts.learner)
    if names_code(spec) or theirs.name not in LEARNERS or own_code(theirs):
        return spec
    options = LAYOUT_OPTIONS & LEARNERS.find(spec.name).Options.model_fields.keys()
    taken = {name: theirs.options[name] for name in options & theirs.options.keys()}
    return _with(spec, **taken | spec.options)


def make_learner(spec: Spec, game: Game, random: Random, budget: Budget | None = None) -> Learner:
    """A network sizes its batches by the `budget` that it will train for."""
    if not game.numbers_actions and (names_code(spec) or not LEARNERS.find(spec.name).takes_parts):
        raise SpecError(
            f"{spec.name} chooses among numbered actions, and those of {game.name} are continuous "
            "or too many to number; use mmd or ppo"
        )
    if names_code(spec):
        own = _own_class(spec)
        return PythonLearner(game, own, _own_options(own, spec.options), random)
    kind = LEARNERS.find(spec.name)
    if "network" not in kind.Options.model_fields:
        return kind(game, kind.Options.check(spec.options), random)
    if code := own_code(spec):
        spec = _with(spec, network=Spec(code.name, code.options, load_code(code)))
    return kind(game, kind.Options.check(spec.options), random, budget)


def saved_learner_spec(saved: SavedAgent, learner: type | None) -> Spec:
    """The spec of a saved agent's learner. Code that the file names is never imported."""
    spec = parse_spec(saved.facts.learner)
    if spec.name not in LEARNERS:
        code = learner or _vouched_code(spec.name, "learner", "TheClass")
        return Spec(spec.name, spec.options, code)
    spec, network = spec.without("threads", "device"), _network(spec)  # it may be elsewhere now
    if network.name in TRUNKS:
        return spec
    code = learner or _vouched_code(network.name, "network", "the_factory")
    return _with(spec, network=Spec(network.name, network.options, code))


def _vouched_code(recorded: str, kind: str, example: str) -> Any:
    if code := vouched(recorded):
        return code
    raise SpecError(
        f"its {kind} {recorded!r} is not built in, and a saved file's code is never imported; name "
        f"it with --learner module:{example}, as PATH.npz(learner=module:{example}), or with "
        f"learner={example} in selfplay.player or Run.agent"
    )
