"""The learner that suits a game, where the user names none."""

from importlib.util import find_spec

from selfplay.evaluation.survey import Survey
from selfplay.notation import Spec
from selfplay.terminal import note

NEURAL_EXTRA = "install selfplay-league with [neural]"
_MODEL_GAMES, _LIVE_MOVES = 100_000, 300_000


def has_torch() -> bool:
    return find_spec("torch") is not None


def is_table(learner: Spec) -> bool:
    """Of a learner with its defaults written out."""
    return learner.options.get("value") == "table" or learner.name == "smooth_uct"


def exploiter_for(survey: Survey) -> Spec:
    """A best response never needs to mix its moves."""
    if not survey.suits_a_table:
        if has_torch():
            return Spec("mmd", {"deterministic": True})
        note(
            f"{survey.game.name} is too big for a table, but without PyTorch the exploiter is one, "
            f"and may find nothing; {NEURAL_EXTRA}."
        )
    return Spec("afterstate_q", {"alpha": 0.05, "epsilon": 0.5})


def exploiter_games(survey: Survey) -> int:
    """Fewer where the game has to be played live."""
    if survey.game.has_model:
        return _MODEL_GAMES
    return max(1, round(_LIVE_MOVES / max(survey.length, 10)))
