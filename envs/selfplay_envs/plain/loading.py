"""Tries a user's `Rules` in plain Python, compiles them, and finds out their facts."""

import hashlib
import pickle
from collections.abc import Iterable
from datetime import datetime
from importlib.machinery import ModuleSpec
from pathlib import Path

from selfplay_envs.errors import GameError, say_once
from selfplay_envs.guessing import find_fault
from selfplay_envs.hiding import Secret, exploring_games, find_secret, find_shown_move
from selfplay_envs.plain.compiling import place_of
from selfplay_envs.plain.declared import Declared
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.plain.program import Program
from selfplay_envs.plain.symmetries import adopt_symmetries, declared_symmetries
from selfplay_envs.sampling import declare_returns, sample_games

DIFFERS_COMPILED = "compiled, the game goes differently, as it can if a number outgrows 64 bits"

_TRIAL_MOVES, _TRIAL_GAMES = 100, 10
_SAMPLE_MOVES, _SLOW_SAMPLE_MOVES = 8000, 1000
_HIDING_MOVES, _SLOW_HIDING_MOVES = 30_000, 4000
_GUESSING_MOVES, _SLOW_GUESSING_MOVES = 8000, 2500
_KEPT = 16

_MODELS: dict[object, RulesModel] = {}
_IMPORTED: dict[str, tuple[ModuleSpec, float]] = {}  # each file's time when first met


def _prepare(model: RulesModel) -> None:
    if draws := model.program.draws:  # a rare draw would escape the trial
        raise GameError(
            f"{model.name} draws random numbers, in {draws[0]}. For luck, declare chance_outcomes, "
            "let mover give CHANCE, and weigh the outcomes in chances"
        )
    # Python goes first: it finds most mistakes at once, and Ctrl-C can stop a loop that never ends.
    trial, again = sample_games(model, _TRIAL_MOVES), sample_games(model, _TRIAL_MOVES)
    if (trial.play_digest, trial.key_digest) != (again.play_digest, again.key_digest):
        raise GameError(
            f"{model.name} gives different results for the same moves. Keep all that changes in "
            "the state, and for anything random let mover give CHANCE"
        )
    model.compile()
    if model.entry and sample_games(model, _TRIAL_MOVES).play_digest != trial.play_digest:
        model.slow_down(f"{place_of(model.rules.play)}: {DIFFERS_COMPILED}")
    sample = sample_games(model, _SLOW_SAMPLE_MOVES if model.is_slow else _SAMPLE_MOVES)
    declare_returns(model, sample.returns)
    model.pays_midgame = sample.pays_midgame
    digests = sample.play_digest + sample.key_digest
    model.sample_digest = hashlib.sha256(digests.encode()).hexdigest()[:16]
    adopt_symmetries(model, sample.games)
    if model.rules.real_time and (shown := find_shown_move(model, sample.games[:_TRIAL_GAMES])):
        raise GameError(
            f"{model.name} declares real_time=True, but {shown}. Keep the moves of a round out of "
            "observe and legal until the last seat has moved"
        )
    if may_hide_nothing(model):
        judge_hiding(model, look_for_secret(model, exploring_games(model)))
    if model.can_guess:
        require_honest_guess(model, _SLOW_GUESSING_MOVES if model.is_slow else _GUESSING_MOVES)


def require_honest_guess(model: RulesModel, moves: int) -> None:
    if fault := find_fault(model, moves):
        raise GameError(
            f"{model.name}.guess {fault}. It must deal again, at random, all that the seat cannot "
            f"see, and nothing else\n  at {place_of(model.rules.guess)}"
        )


def may_hide_nothing(model: RulesModel) -> bool:
    declared = model.rules.perfect_information
    return not model.rules.real_time if declared is None else bool(declared)


def look_for_secret(model: RulesModel, games: Iterable[list[int]]) -> Secret | None:
    return find_secret(model, games, _SLOW_HIDING_MOVES if model.is_slow else _HIDING_MOVES)


def judge_hiding(model: RulesModel, secret: Secret | None) -> None:
    """A declaration stands until it is disproved. Without one, any doubt counts as hiding."""
    is_declared = bool(model.rules.perfect_information)
    if is_declared and secret and secret.is_proved:
        raise GameError(
            f"{model.name} declares perfect_information=True, but {secret.evidence}. A search "
            "would see what is hidden. Declare perfect_information=False, or show it in observe"
        )
    model.secret = None if is_declared else secret
    model.perfect_information = model.secret is None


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


def load_model(rules: Declared) -> RulesModel:
    """The same model for the same code and values, so that nothing stale is ever run."""
    model = RulesModel(rules)
    program = model.program
    _note_edits(program)
    values = pickle.dumps([_bare(value) for value in program.values.values()])
    symmetries = b"".join(map(bytes, declared_symmetries(model)))
    declared = repr([model.longest, rules.perfect_information, rules.real_time])
    declared += repr(rules._declared_sides)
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


def models_of(kind: type[Declared]) -> list[RulesModel]:
    """The models that were lately made of this very class."""
    return [model for model in _MODELS.values() if type(model.rules) is kind]


def _bare(value: object) -> object:
    """Without the classes of named tuples, which may not pickle."""
    return tuple(map(_bare, value)) if isinstance(value, tuple) else value
