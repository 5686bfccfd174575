"""Gumbel search beside DeepMind's mctx, on the same trees, priors, values and noise."""

from functools import partial

import numpy as np
import pytest

from selfplay.algorithms.search.gumbel import visits_due
from selfplay.algorithms.search.tree import ROOT, VISITS
from selfplay.games.random import Random
from selfplay_envs.model import OVER
from tests.players.searching import turn_at
from tests.search.games import edges, random_game, table_player

pytestmark = pytest.mark.trainers
ROOTS = 24


def test_sequential_halving():
    from mctx._src.seq_halving import get_sequence_of_considered_visits

    for considered in range(1, 34):
        for simulations in (1, 2, 7, 16, 32, 33, 200):
            ours = tuple(visits_due(n, simulations, considered) for n in range(simulations))
            assert ours == get_sequence_of_considered_visits(considered, simulations)


def their_search(graph, priors, returns, noise, simulations, considered):
    import jax
    import jax.numpy as jnp
    import mctx

    # There a state's value is its mover's, and an ending leads to itself by any action.
    nodes, seats = np.arange(len(priors)), np.maximum(graph.movers, 0)
    successors, legal = np.repeat(nodes[:, None], graph.actions, 1), np.zeros(priors.shape, bool)
    moves = np.repeat(nodes, np.diff(graph.first_edge)), graph.edge_actions
    successors[moves], legal[moves] = graph.children, True
    legal[graph.movers == OVER] = True
    values = (returns - graph.scores)[nodes, seats] * (graph.movers != OVER)
    rewards = graph.scores[successors, seats[:, None]] - graph.scores[nodes, seats, None]
    discounts = np.where(seats[successors] == seats[:, None], 1.0, -1.0)
    logits = np.where(legal, np.log(priors), -1e9)
    successors, rewards, discounts, logits, values = map(
        jnp.asarray, (successors, rewards, discounts, logits, values)
    )

    def step(params, key, action, node):
        after, move = successors[node, action], (node, action)
        output = mctx.RecurrentFnOutput(
            reward=rewards[move],
            discount=discounts[move],
            prior_logits=logits[after],
            value=values[after],
        )
        return output, after

    root = mctx.RootFnOutput(
        prior_logits=logits[:ROOTS], value=values[:ROOTS], embedding=jnp.arange(ROOTS)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jax.random, "gumbel", lambda *_, **__: jnp.asarray(noise))
        return mctx.gumbel_muzero_policy(
            (),
            jax.random.key(0),
            root,
            step,
            simulations,
            invalid_actions=jnp.asarray(~legal[:ROOTS]),
            qtransform=partial(
                mctx.qtransform_completed_by_mix_value, value_scale=0.1, rescale_values=False
            ),
            max_num_considered_actions=considered,
        )


@pytest.mark.parametrize(("simulations", "considered"), [(5, 16), (16, 3), (60, 6)])
def test_visits_moves_and_improved_policies(simulations, considered):
    game = random_game(0, seats=2, depth=5, width=7, zero_sum=True)
    graph, random = game.graph, np.random.default_rng(0)
    priors = random.dirichlet(np.ones(7), len(graph.movers))
    returns = random.uniform(-0.5, 0.5, (len(priors), 1)) * [1, -1]
    legal, noise = [graph.edge_actions[edges(graph, n)] for n in range(ROOTS)], np.zeros((ROOTS, 7))
    for node, actions in enumerate(legal):
        stream = Random(node)
        noise[node, actions] = -np.log(-np.log([stream.uniform() for _ in actions]))
    theirs = their_search(graph, priors, returns, noise, simulations, considered)
    their_nodes, their_visits = map(
        np.asarray, (theirs.search_tree.embeddings, theirs.search_tree.node_visits)
    )

    options = {"simulations": simulations, "considered": considered, "value_scale": 0.1}
    player = table_player(game, priors, returns, noise=1.0, **options)
    # mctx has neither.
    player.search.selection.forced_visits = player.search.evaluator.prior_floor = 0.0
    for node, actions in enumerate(legal):
        turn = turn_at(graph, node, seed=node)
        player.weigh_now(turn)
        assert turn.probabilities().argmax() == theirs.action[node]
        tree, gumbel = player.search.trees[0], player.search.selection
        gumbel.improve(tree, ROOT)
        improved = np.asarray(theirs.action_weights)[node, actions]
        assert gumbel.policy[: len(actions)] == pytest.approx(improved, abs=1e-5)
        # Backwards, so that an ending's first node there has the last word.
        visits = dict(zip(their_nodes[node, :0:-1], their_visits[node, :0:-1], strict=True))
        below = slice(1, tree.nodes)
        assert (
            dict(zip(tree.states[below, 0], tree.statistics[below, VISITS], strict=True)) == visits
        )
