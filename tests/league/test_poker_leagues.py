"""Poker through the public API: nobody peeks, and stochastic agents stay stochastic."""

import numpy as np
import pytest

import selfplay
from selfplay.algorithms.registry import LEARNERS
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.notation import Spec
from selfplay.players.registry import PLAYERS
from selfplay.players.tabulated import tabulate
from selfplay.specs.learners import make_learner
from selfplay_envs.model import CHANCE, OVER
from tests.learners.training import NEURAL
from tests.poker_tables import built_in, edges, exploitability

KUHN, LEDUC = "selfplay/kuhn_poker-v0", "selfplay/leduc_poker-v0"
BLIND_PLAYERS = ["random", "cfr", "cfr_plus"]
SEARCHING_LEARNERS = ["td_root", "td_leaf", "treestrap"]


def train(out, env=KUHN, engine="auto", **agent):
    league = {"env": env, "seeds": 1, "engine": engine, "agents": {"a": agent}}
    league["evaluation"] = {"every": agent["games"]}
    return selfplay.run_league(league, out=out, jobs=1, progress=False, report=False)


@pytest.mark.parametrize("name", sorted(set(PLAYERS) - {*BLIND_PLAYERS, "uct", "mcts"}))
def test_a_player_that_needs_the_true_state_is_refused(name):
    with pytest.raises(selfplay.SelfplayError, match=r"hides|line games"):
        selfplay.player(name, KUHN)


@pytest.mark.parametrize("learner", [*SEARCHING_LEARNERS, "td(value=linear)", "q(value=ntuple)"])
def test_a_learner_that_needs_the_true_state_is_refused(learner, tmp_path):
    with pytest.raises(selfplay.SelfplayError, match=r"hides|line games"):
        train(tmp_path / "run", learner=learner, games=1, opponents="random")


def play_hand(model, turn, learner, deal, reward):
    """The learner opens against a caller, and is paid `reward` whatever the cards."""
    position, cards, choices = turn.position, iter(deal), []
    model.begin(position)
    turn.moves, turn.reward, turn.over = 0, 0.0, False
    while position.mover != OVER:
        if position.mover == 0:
            choices.append(learner.move(turn))
            turn.moves += 1
            model.play(position, choices[-1])
        else:
            action = next(cards) if position.mover == CHANCE else 1
            model.play(position, turn.legal.tolist().index(action))
    turn.reward, turn.score, turn.over, turn.result = reward, reward, True, 0 if reward > 0 else 2
    learner.finish(turn)
    learner.rest()
    return choices


# Networks are left out: they see observations alone, and tests/envs/test_poker.py checks those.
@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {*SEARCHING_LEARNERS, *NEURAL}))
def test_a_learner_moves_and_learns_alike_whatever_the_other_card(name):
    game, lives = built_in("leduc_poker"), []
    for other_card in (0, 5):
        learner = make_learner(Spec(name), game, Random(0))
        turn = Turn(0, game.model, game.model.position(), Random(1))
        dealer, choices = np.random.default_rng(0), []
        for _ in range(200):
            own, public = dealer.permutation([1, 2, 3, 4])[:2]
            deal = (own, other_card, public)
            choices.append(play_hand(game.model, turn, learner, deal, dealer.normal()))
        lives.append((choices, {part: a.tolist() for part, a in learner.export().items()}))
    assert lives[0] == lives[1]


def earned_by_peeking(graph):
    """The best mean return against uniform play for one who sees both cards."""
    values = graph.scores.copy()
    for node in np.flatnonzero(graph.movers != OVER)[::-1]:
        later = values[graph.children[edges(graph, node)]]
        values[node] = np.where(graph.movers[node] == [0, 1], later.max(axis=0), later.mean(axis=0))
    return values[0].mean()


def test_best_response_as_an_opponent_earns_only_what_a_blind_one_can(tmp_path):
    agent = {"learner": "q(alpha=0, epsilon=1)", "opponents": "best_response(every=40_000)"}
    run = train(tmp_path / "run", LEDUC, games=40_000, **agent)
    assert run.training.mean_return.mean() == pytest.approx(-2.373611, abs=0.1)
    assert earned_by_peeking(built_in("leduc_poker").graph) > 2.373611 + 0.2


@pytest.mark.parametrize("engine", ["aec", "compiled"])
def test_smooth_uct_is_saved_evaluated_and_played_as_probabilities(engine, tmp_path):
    out = tmp_path / "run"
    run = train(out, engine=engine, learner="smooth_uct", games=1000, opponents=["self", "past"])
    saved = selfplay.player(out / "agents/a/seed-0.npz")
    as_function = selfplay.evaluate(saved.probabilities, KUHN)
    assert as_function.exploitability == pytest.approx(run.final.exploitability[0], abs=1e-12)
    observation = {"observation": np.array([0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0])}  # a queen, bet at
    shares = saved.probabilities(observation)
    assert 0.1 < shares[1] < 0.9
    bets = np.mean([saved.act(observation) for _ in range(2000)])
    assert bets == pytest.approx(shares[1], abs=0.04)


@pytest.mark.parametrize(("sampler", "mixture"), [("uniform", "average"), ("nash", "nash")])
def test_a_mixture_of_snapshots_beats_any_pure_policy_and_is_what_is_saved(
    sampler, mixture, tmp_path
):
    pool = f"past(every=2000, keep=51, sampler={sampler})"
    out = tmp_path / "run"
    run = train(out, learner="q(alpha=0.02)", games=100_000, opponents=pool, mixture=mixture)
    graph, saved = built_in("kuhn_poker").graph, selfplay.player(out / "agents/a/seed-0.npz")
    found = exploitability(graph, tabulate(graph, saved.policy))
    assert run.final.exploitability[0] == pytest.approx(found, abs=1e-12)
    assert found < 1 / 12  # half of the least that any of the 4,096 pure policies has
