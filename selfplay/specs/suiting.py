"""The learner that suits a game, where the user names none."""

from importlib.util import find_spec

from selfplay.games.checks.variety import suits_a_table
from selfplay.games.game import Game
from selfplay.notation import Spec
from selfplay.terminal import note

NEURAL_EXTRA = "install selfplay-league with [neural]"
_MODEL_GAMES, _LIVE_MOVES = 100_000, 300_000


def has_torch() -> bool:
    return find_spec("torch") is not None


def is_table(learner: Spec) -> bool:
    """Of a learner with its defaults written out."""
    return learner.options.get("value") == "table" or learner.name == "smooth_uct"


def exploiter_for(game: Game) -> Spec:
    """A best response never needs to mix its moves."""
    if not suits_a_table(game):
        if has_torch():
            return Spec("mmd", {"deterministic": True})
        note(
            f"{game.name} is too big for a table, but without PyTorch the exploiter is one, "
            f"and may find nothing; {NEURAL_EXTRA}."
        )
    return Spec("afterstate_q", {"alpha": 0.05, "epsilon": 0.5})


def exploiter_games(game: Game) -> int:
    """Fewer where the game has to be played live."""
    if game.has_model:
        return _MODEL_GAMES
    return max(1, round(_LIVE_MOVES / max(game.findings.moves, 10)))
