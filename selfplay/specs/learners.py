"""From a learner's spec to a learner."""

from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.learner import Learner
from selfplay.learners.registry import LEARNERS
from selfplay.notation import Spec, parse_spec
from selfplay.storage.agents import SavedAgent


def resolve_learner(spec: Spec) -> Spec:
    """Check the options and write out their defaults, so that no later default changes a run."""
    model = LEARNERS.find(spec.name).Options
    options = model.check(spec.options).model_dump(mode="json")
    stated = {
        name: value
        for name, value in options.items()
        if value is not None or model.model_fields[name].default is not None
    }
    return Spec(spec.name, stated)


def make_learner(spec: Spec, game: Game, random: Random) -> Learner:
    kind = LEARNERS.find(spec.name)
    return kind(game, kind.Options.check(spec.options), random)


def saved_learner_spec(saved: SavedAgent, learner: type | None) -> Spec:
    """The spec of a saved agent's learner. Code that the file names is never imported."""
    spec = parse_spec(saved.facts.learner)
    LEARNERS.find(spec.name)
    return spec
