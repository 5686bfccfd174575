"""What sample games show to be wrong with a live environment."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from selfplay.games.game import Game
from selfplay.games.live.advice import END_FOR_ALL
from selfplay.games.live.audit import UNFINISHED, Sample
from selfplay.games.turn import TOLERANCE

Account = Literal["last", "step"]


class Fault(NamedTuple):
    text: str
    is_fatal: bool = False  # every figure would be meaningless


def example(sample: Sample) -> str:
    seed, moves = sample.played
    more = ", ..." if len(moves) > 40 else ""
    return f"(seed {seed}, moves [{', '.join(map(str, moves[:40]))}{more}])"


def only_account(samples: list[Sample]) -> Account | None:
    """The one of `last` and `env.rewards` that pays, where the other never does."""
    told, paid = any(any(s.told) for s in samples), any(any(s.paid) for s in samples)
    if told != paid:
        return "last" if told else "step"
    # `last` cannot pay agents that have left, even if these few games had nothing to pay them.
    agree = all(sample.accounts_agree for sample in samples)
    return "step" if agree and any(sample.vanished for sample in samples) else None


def returns_of(game: Game, samples: list[Sample]) -> np.ndarray:
    """[game, seat], by the account that is believed."""
    by_step = game.description.get("rewards") == "step"
    return np.array([sample.paid if by_step else sample.told for sample in samples])


def pays_alike(game: Game, samples: list[Sample]) -> bool:
    """Whether all seats had the same return, and play made a difference to their pay.

    Games that are all drawn show nothing, but the way there may: random Hanabi scores a point or
    two for everyone, and then loses them.
    """
    returns = returns_of(game, samples)
    if np.ptp(returns, axis=1).max() > TOLERANCE:
        return False
    ended = returns[[sample.ending != UNFINISHED for sample in samples]]
    if len(ended) and np.ptp(ended) > TOLERANCE:
        return True
    payments = np.array([payment for sample in samples for payment in sample.payments])
    return bool(len(payments) and np.ptp(payments, axis=1).max() <= TOLERANCE < np.ptp(payments))


def find_faults(game: Game, samples: list[Sample]) -> list[Fault]:
    return [*_of_rewards(game, samples), *_of_endings(samples), *_of_masks(game, samples)]


def _most(samples: list[Sample], shows: Callable[[Sample], object]) -> Sample | None:
    """An example, if more than half of the games show it."""
    found = list(filter(shows, samples))
    return found[0] if 2 * len(found) > len(samples) else None


def _of_rewards(game: Game, samples: list[Sample]) -> Iterator[Fault]:
    chosen, only = game.description.get("rewards"), only_account(samples)
    differing = next((sample for sample in samples if not sample.accounts_agree), None)
    if only and only != chosen:
        cause = {
            "last": "only last() pays rewards, and env.rewards does not",
            "step": "last() does not pay the rewards, which are only in env.rewards",
        }[only]
        used = f'yet rewards = "{chosen}"' if chosen else f'so rewards = "{only}" is used'
        yield Fault(f"{cause}, {used}")
    elif differing and not chosen:
        yield Fault(
            f"last() reports returns of {list(differing.told)}, but env.rewards add up to "
            f"{list(differing.paid)} {example(differing)}: a reward is counted twice or lost. "
            'Set rewards = "last" or "step" (--rewards) to believe the first or the second',
            is_fatal=True,
        )
    if samples[0].ending == UNFINISHED:
        yield Fault("no random game ended in time, so its rewards are unchecked")
    elif not any(any(sample.told + sample.paid) or sample.payments for sample in samples):
        yield Fault(
            f"no game paid any reward, of {len(samples)} random ones, so there may be nothing to "
            "learn from"
        )


def _is_cut_off(sample: Sample) -> bool:
    some_never_moved = len(set(sample.movers)) < len(sample.told)
    return sample.ending == "truncation" and some_never_moved and not any(sample.told + sample.paid)


def _of_endings(samples: list[Sample]) -> Iterator[Fault]:
    if cut := next(filter(_is_cut_off, samples), None):
        yield Fault(
            f"a game is truncated after {len(cut.movers)} move(s), with no reward and before all "
            f"have moved {example(cut)}; mend the environment's limit on the length of a game",
            is_fatal=_most(samples, _is_cut_off) is not None,
        )
    if decided := _most(samples, lambda sample: sample.lost_already):
        yield Fault(
            f"{decided.survivor} must play on alone after a winner and a loser were paid "
            f"{example(decided)}; {END_FOR_ALL}",
            is_fatal=True,
        )


def _of_masks(game: Game, samples: list[Sample]) -> Iterator[Fault]:
    if any(sample.ambiguous_mask for sample in samples):
        yield Fault(
            "the mask is read as an entry for each action, but is as long as the masks of the "
            "parts end to end; give a tuple with a mask for each part, or an array with an axis "
            "for each"
        )
    if "action_spaces" in game.description and not any(sample.has_choice for sample in samples):
        yield Fault(
            "no turn had more than one legal action; in a MultiBinary mask, as in Gymnasium, "
            "0 and 1 fix a bit and 2 leaves it free"
        )
    if likely := next((sample.likely_mask for sample in samples if sample.likely_mask), None):
        yield Fault(f"there is no action_mask, so every action counts as legal. {likely[:-1]}")
    if forfeit := _most(samples, lambda sample: sample.forfeited):
        yield Fault(
            f"most random games seem to end in a forfeit for an illegal move {example(forfeit)}; "
            "give an action_mask, or name what has the legal actions with the key mask"
        )
