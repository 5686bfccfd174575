"""A network's outputs as a distribution over actions. `ActionLayout` says how they are laid out."""

import math

import torch
from torch import Tensor

from selfplay.algorithms.neural.actions import LOG_ROOT_TAU

_ILLEGAL = -1e9  # a logit; unlike minus infinity, it can be multiplied by its probability of 0
_VECTOR = 16  # PyTorch's softmax is several times slower along rows that are shorter
# A box runs from -1 to 1, and the standard deviation starts at 1. If it could near 0, one gradient
# step would leave all the samples behind.
_LEAST_STD, _STD_RANGE = 0.1, 1.8


class ActionDistribution:
    """Independent parts, each categorical or Gaussian. Its measures are sums over the parts.

    The categorical of a continuous part has one choice, so it adds nothing to them.
    """

    def __init__(
        self, outputs: Tensor, mask: Tensor, width: int, continuous: Tensor | None
    ) -> None:
        """`outputs` and `mask` are [row, part * width], and `continuous` is [row, part]."""
        self.mask, self.width, self.continuous = mask, width, continuous
        self.logits = outputs.where(mask, _ILLEGAL)
        by_part = self.logits.reshape(-1, width)
        normalised = by_part.T.log_softmax(0).T if width < _VECTOR else by_part.log_softmax(1)
        self.log_probabilities = normalised.reshape(outputs.shape)
        self.probabilities = self.log_probabilities.exp()
        if continuous is not None:
            self.mean = outputs[:, ::width]
            self.log_std = (_LEAST_STD + _STD_RANGE * outputs[:, 1::width].sigmoid()).log()

    def log_probability(self, rows: Tensor, actions: Tensor) -> Tensor:
        """[step], of `actions` [step, part] that were taken in the states of these `rows`."""
        size, continuous = self.mask.shape[1], self.continuous
        choices = actions if continuous is None else actions.where(~continuous[rows], 0)
        firsts = rows[:, None] * size + torch.arange(0, size, self.width, device=rows.device)
        places = (firsts + choices.long()).reshape(-1)
        terms = self.log_probabilities.reshape(-1).index_select(0, places).reshape(actions.shape)
        if continuous is not None:
            log_std = self.log_std[rows]
            deviations = (actions - self.mean[rows]) / log_std.exp()
            terms = terms - continuous[rows] * (deviations.square() / 2 + log_std + LOG_ROOT_TAU)
        return terms.sum(1)

    def entropy(self) -> Tensor:
        """[row]."""
        entropy = -(self.probabilities * self.log_probabilities).sum(1)
        if self.continuous is None:
            return entropy
        return entropy + (self.continuous * (self.log_std + LOG_ROOT_TAU + 0.5)).sum(1)

    def divergence(self, other: "ActionDistribution") -> Tensor:
        """[row]: the Kullback-Leibler divergence of this from the other."""
        gaps = self.log_probabilities - other.log_probabilities
        divergence = (self.probabilities * gaps).sum(1)
        if self.continuous is None:
            return divergence
        log_ratio = self.log_std - other.log_std
        offset = (self.mean - other.mean) / other.log_std.exp()
        gaussian = ((2 * log_ratio).exp() + offset.square() - 1) / 2 - log_ratio
        return divergence + (self.continuous * gaussian).sum(1)

    def log_barrier(self) -> Tensor:
        """[row]: minus the mean log probability of the legal choices. It keeps each above 0."""
        legal = self.mask.reshape(-1, self.width)
        shares = (legal / legal.sum(1, keepdim=True)).reshape(self.mask.shape)
        return -(shares * self.log_probabilities).sum(1)

    def policy(self, deterministic: bool, threshold: float) -> Tensor:
        """[row, part * width], as `ActionLayout` reads it. Ties for the likeliest are split.

        A choice that is less than `threshold` times as likely as the likeliest is never made.
        """
        policy = self.probabilities
        if deterministic or threshold:
            logits = self.logits.reshape(-1, self.width)
            least = logits.amax(1, keepdim=True) + (0 if deterministic else math.log(threshold))
            kept = policy.reshape(-1, self.width) * (logits >= least)
            policy = (kept / kept.sum(1, keepdim=True)).reshape(policy.shape)
        if self.continuous is None:
            return policy
        std = torch.zeros_like(self.mean) if deterministic else self.log_std.exp()
        gaussians = torch.nn.functional.pad(torch.stack([self.mean, std], 2), (0, self.width - 2))
        return gaussians.where(
            self.continuous[:, :, None], policy.reshape(gaussians.shape)
        ).flatten(1)
