"""Opponents that learn as they play."""

from selfplay.algorithms.learner import Learner
from selfplay.arena.seating import seated_sides
from selfplay.arrays import Arrays, nested, within
from selfplay.league.file.names import rival_name
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.league.matchmaking.opponents.opponent import Facts, Opponent
from selfplay.notation import SpecOption
from selfplay.options import Options, located
from selfplay.specs.learners import make_learner, resolve_learner


class SelfPlay(Opponent):
    """The agent itself on the other sides too, learning from every seat."""

    Options = Options

    def __init__(self, context: Context, options: object) -> None:
        super().__init__(context, context.agent.learner)


class LearningOpponent(Opponent):
    """Learners of its own, which explore and learn from their own seats."""

    def __init__(self, context: Context, *learners: Learner) -> None:
        super().__init__(context, *learners)
        self._learners = learners

    def export(self) -> tuple[Facts, Arrays]:
        facts, arrays = super().export()
        for place, learner in enumerate(self._learners):
            arrays |= nested(str(place), learner.export())
        return facts, arrays

    def restore(self, facts: Facts, arrays: Arrays) -> None:
        for place, learner in enumerate(self._learners):
            learner.restore(within(str(place), arrays))
        super().restore(facts, arrays)


class RivalOptions(Options):
    learner: SpecOption | None = None


class Rival(LearningOpponent):
    """An independent learner on each other side, like the agent unless it names a `learner`."""

    Options = RivalOptions

    def __init__(self, context: Context, options: RivalOptions, is_partner: bool = False) -> None:
        """Rivals are numbered round the table, so a partner, on the agent's own side, is last."""
        agent, game, sides = context.agent, context.game, seated_sides(context.game)
        self.rivals = []
        with located("learner"):
            spec = resolve_learner(options.learner or agent.spec)
            for place in [len(sides) - 1] if is_partner else range(len(sides) - 1):
                random = context.random(rival_name("", place)[1:])
                learner = make_learner(spec, game, random, context.clock.budget)
                held = {(sides.of_seat[seat] + 1 + place) % len(sides) for seat in agent.seats}
                seats = tuple(seat for seat in game.every_seat if sides.of_seat[seat] in held)
                name = rival_name(agent.name, place)
                self.rivals.append(LearningAgent(name, learner, spec, seats))
        super().__init__(context, *(rival.learner for rival in self.rivals))
