"""Training and exact evaluation on tic-tac-toe, on one core, beside OpenSpiel."""

import tempfile
from collections.abc import Callable

from open_spiel.python import rl_environment
from open_spiel.python.algorithms import tabular_qlearner

import selfplay
from experiments.benchmarks import bare_loop
from experiments.benchmarks.figures import Figure, rates
from selfplay.league.matchmaking.samplers import SAMPLERS

GAMES = 4_000_000
PEER_GAMES = 3000
SNAPSHOTS = 100


def league(learner: str, opponents: str) -> Callable[[], float]:
    """The whole of `run_league` but the report: checks, logs, 41 evaluations and all files."""

    def run() -> float:
        agents = {"agent": {"learner": learner, "games": GAMES, "opponents": opponents}}
        with tempfile.TemporaryDirectory() as out:
            selfplay.run_league({"seeds": 1, "agents": agents}, out, progress=False, report=False)
        return GAMES

    return run


def peer() -> float:
    env = rl_environment.Environment("tic_tac_toe")
    learners = [tabular_qlearner.QLearner(seat, num_actions=9) for seat in range(2)]
    for _ in range(PEER_GAMES):
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.observations["current_player"]].step(step).action])
        for learner in learners:
            learner.step(step)
    return PEER_GAMES


def bare() -> Callable[[], float]:
    moves = bare_loop.list_moves()

    def run() -> float:
        bare_loop.play(moves, GAMES)
        return GAMES

    return run


def pool_of(members: int) -> Callable[[], float]:
    """Kuhn poker, whose table does not grow, with a new member every 100 games."""

    def run() -> float:
        pool = f"past(keep={members}, every=100, sampler=hard)"
        league = {"env": "selfplay/kuhn_poker-v0", "seeds": 1}
        league["agents"] = {"agent": {"learner": "q", "games": 100 * members, "opponents": pool}}
        with tempfile.TemporaryDirectory() as out:
            selfplay.run_league(league, out, progress=False, report=False)
        return 1

    return run


def evaluations() -> Callable[[], float]:
    with tempfile.TemporaryDirectory() as out:
        agents = {"agent": {"games": 400_000, "opponents": "rival"}}
        run = selfplay.run_league({"seeds": 1, "agents": agents}, out, progress=False, report=False)
        agent = run.agent("agent")
    return lambda: sum(selfplay.evaluate(agent).exact for _ in range(300))


def measure() -> list[Figure]:
    ours, theirs, ceiling, evaluated = rates(league("q", "rival"), peer, bare(), evaluations())
    small, large = rates(pool_of(200), pool_of(2000), rounds=3)
    pools = [f"past(keep={SNAPSHOTS}, sampler={sampler})" for sampler in SAMPLERS]
    rival, *pooled = rates(*(league("afterstate", each) for each in ("rival", *pools)), rounds=3)
    return [
        Figure("two Q-learners, logging included", ours, "games/s"),
        Figure("OpenSpiel's tabular_qlearner", theirs, "games/s"),
        Figure("ours over OpenSpiel's", ours / theirs, "times", "500; aim 1,500"),
        Figure("a numba loop that does nothing else", ceiling, "games/s"),
        Figure("ours as a share of it", ours / ceiling, "", "0.3"),
        Figure("a pool of 2,000 over one of 200", small / large, "times as long", "10"),
        Figure("selfplay.evaluate of a tabular agent", 1000 / evaluated, "ms", "0.38; aim 0.1"),
        Figure("afterstate against rival", rival, "games/s"),
        *(
            Figure(f"{SNAPSHOTS} snapshots, {sampler}", rate / rival, "of rival's speed", "0.5")
            for sampler, rate in zip(SAMPLERS, pooled, strict=True)
        ),
    ]
