"""Tries a user's `Rules` in plain Python, compiles them, and finds out their facts."""

import hashlib
import inspect
import pickle
from datetime import datetime
from importlib.machinery import ModuleSpec
from pathlib import Path

from selfplay_envs.errors import GameError, say_once
from selfplay_envs.plain.compiling import place_of
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.plain.program import Program
from selfplay_envs.plain.survey import declare_returns, find_hiding, survey
from selfplay_envs.plain.symmetries import adopt_symmetries, declared_symmetries
from selfplay_envs.rules import Rules

DIFFERS_COMPILED = "compiled, the game goes differently, as it can if a number outgrows 64 bits"

_REQUIRED = ("mover", "legal", "play", "score", "observe")
_TRIAL_MOVES = 100
_SURVEY_MOVES, _SLOW_SURVEY_MOVES = 8000, 1000
_KEPT = 16

_MODELS: dict[object, RulesModel] = {}
_IMPORTED: dict[str, tuple[ModuleSpec, float]] = {}  # each file's time when first met


def _require_contract(rules: Rules) -> None:
    kind = type(rules)
    if "observation_shape" not in vars(rules):
        raise GameError(f"{kind.__name__}.__init__ must call super().__init__(players=..., ...)")
    for name in (*_REQUIRED, *(["chances"] if rules.chance_outcomes else [])):
        if getattr(kind, name) is getattr(Rules, name) or not inspect.ismethod(
            getattr(rules, name)
        ):
            arguments = ", ".join(inspect.signature(getattr(Rules, name)).parameters)
            raise GameError(f"{kind.__name__} needs a method {name}({arguments})")


def _prepare(model: RulesModel) -> None:
    if draws := model.program.draws:  # a rare draw would escape the trial
        raise GameError(
            f"{model.name} draws random numbers, in {draws[0]}. For luck, declare chance_outcomes, "
            "let mover give CHANCE, and weigh the outcomes in chances"
        )
    # Python goes first: it finds most mistakes at once, and Ctrl-C can stop a loop that never ends.
    trial, again = survey(model, _TRIAL_MOVES), survey(model, _TRIAL_MOVES)
    if (trial.course, trial.sights) != (again.course, again.sights):
        raise GameError(
            f"{model.name} gives different results for the same moves. Keep all that changes in "
            "the state, and for anything random let mover give CHANCE"
        )
    model.compile()
    if model.entry and survey(model, _TRIAL_MOVES).course != trial.course:
        model.slow_down(f"{place_of(model.rules.play)}: {DIFFERS_COMPILED}")
    found = survey(model, _SURVEY_MOVES if model.entry else _SLOW_SURVEY_MOVES)
    declare_returns(model, found.returns)
    model.pays_midgame = found.pays_midgame
    model.course = hashlib.sha256((found.course + found.sights).encode()).hexdigest()[:16]
    adopt_symmetries(model, found.games)
    if model.perfect_information:
        model.hiding = find_hiding(model, found.games[: len(found.games) // 2 + 1])


def _note_edits(program: Program) -> None:
    """Python keeps a module as it was imported, which is easy to forget in a notebook."""
    for spec in program.imports:
        if spec and spec.origin and Path(spec.origin).is_file():
            saved = Path(spec.origin).stat().st_mtime
            if spec.origin not in _IMPORTED or _IMPORTED[spec.origin][0] is not spec:
                _IMPORTED[spec.origin] = spec, saved
            if saved != _IMPORTED[spec.origin][1]:
                say_once(
                    f"{spec.origin} was saved at {datetime.fromtimestamp(saved):%X}, after its "
                    "import, so its old code is in use. Restart Python, or use importlib.reload."
                )


def model_of(rules: Rules) -> RulesModel:
    """The same model for the same code and values, so that nothing stale is ever run."""
    _require_contract(rules)
    model = RulesModel(rules)
    program = model.program
    _note_edits(program)
    values = pickle.dumps([_bare(value) for value in program.values.values()])
    symmetries = b"".join(map(bytes, declared_symmetries(model)))
    declared = model.longest, repr(rules._declared_sides)
    name = type(rules), model.signature, declared, program.fingerprint, values, symmetries
    if name in _MODELS:
        return _MODELS[name]
    _prepare(model)
    if model.why_slow:
        say_once(
            f"{model.name} runs as plain Python, many times slower, because of {model.why_slow}"
        )
    if program.is_cacheable:
        _MODELS[name] = model
        if len(_MODELS) > _KEPT:
            del _MODELS[next(iter(_MODELS))]
    return model


def models_of(kind: type[Rules]) -> list[RulesModel]:
    """Those that were lately made of this very class."""
    return [model for model in _MODELS.values() if type(model.rules) is kind]


def _bare(value: object) -> object:
    """Without the classes of named tuples, which may not pickle."""
    return tuple(map(_bare, value)) if isinstance(value, tuple) else value
