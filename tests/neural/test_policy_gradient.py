import pytest
import torch
from torch.distributions import Categorical, Normal, kl_divergence
from torch.testing import assert_close

from selfplay.algorithms.neural.distributions import ActionDistribution
from selfplay.algorithms.neural.policy_gradient import Minibatch


def test_the_losses_of_three_moves_in_two_states():
    batch = Minibatch(
        *[None] * 3,
        state=torch.tensor([0, 1, 0]),
        action=torch.tensor([[0], [1], [1]]),
        log_probability=torch.tensor([0.25, 0.5, 0.25]).log(),  # so the ratios are 2, 1.5 and 2
        advantage=torch.tensor([1.0, 2, -1]),
        target=torch.tensor([1.0, 0, 3]),
    )
    logits = torch.tensor([[0.5, 0.5], [0.25, 0.75]]).log()
    policy = ActionDistribution(logits, torch.ones(2, 2, dtype=bool), 2, None)
    assert batch.clipped_loss(policy, 0.2).item() == pytest.approx(-(1.2 + 2.4 - 2) / 3)
    assert batch.value_loss(torch.tensor([1.0, -1])).item() == pytest.approx((0 + 1 + 4) / 3)


def test_a_distribution_of_mixed_parts_agrees_with_pytorchs():
    """Each row has a Gaussian, then three choices of which the last is illegal."""
    mask = torch.tensor([[1, 0, 0, 1, 1, 0]] * 2, dtype=bool)
    continuous = torch.tensor([[True, False]] * 2)
    ours, theirs = [], []
    for outputs in torch.arange(24.0).sin().reshape(2, 2, 6):
        ours.append(ActionDistribution(outputs, mask, 3, continuous))
        normal = Normal(outputs[:, 0], 0.1 + 1.8 * outputs[:, 1].sigmoid())
        theirs.append((normal, Categorical(logits=outputs[:, 3:5])))
    actions, (normal, choice) = torch.tensor([[0.3, 1], [-2, 0]]), theirs[0]
    assert_close(
        ours[0].log_probability(torch.arange(2), actions),
        normal.log_prob(actions[:, 0]) + choice.log_prob(actions[:, 1]),
    )
    assert_close(ours[0].entropy(), normal.entropy() + choice.entropy())
    assert_close(ours[0].divergence(ours[1]), sum(map(kl_divergence, *theirs)))


def test_a_threshold_drops_the_moves_that_are_unlikely_beside_the_likeliest():
    logits = torch.tensor([[0.6, 0.3, 0.1, 5]]).log()
    policy = ActionDistribution(logits, torch.tensor([[True, True, True, False]]), 4, None)
    assert policy.policy(False, 0.2)[0].tolist() == pytest.approx([2 / 3, 1 / 3, 0, 0])
    assert policy.policy(False, 0.1)[0].tolist() == pytest.approx([0.6, 0.3, 0.1, 0])
