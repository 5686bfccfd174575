"""OpenSpiel's own guesses of a hidden state, for the games in which they are honest.

In OpenSpiel 2.0, gin_rummy and colored_trails give back the true state, so that a search would see
every card, and bridge never returns. Three more keep a part of the truth, which is mended here.
"""

from itertools import takewhile
from random import Random

import pyspiel

RESAMPLED = (
    *("bargaining", "euchre", "hearts", "kuhn_poker"),
    *("leduc_poker", "oh_hell", "universal_poker"),
)
_DEALS = 30
_HEARTS_DEAL, _HEARTS_PASSES = 53, 12  # moves; the deal's first is the direction of the passes


def resample(state: pyspiel.State, seed: int) -> pyspiel.State:
    """A state that the mover cannot tell from this one."""
    sampler = pyspiel.UniformProbabilitySampler(seed, 0.0, 1.0)
    guessed = state.resample_from_infostate(state.current_player(), sampler)
    game, moves = state.get_game(), state.history()
    name = game.get_type().short_name
    if name == "euchre":  # its first move chooses the dealer
        return _with_stock_shuffled(guessed, Random(seed), 24, slice(1, 21), moves[0])
    if name == "oh_hell":  # its first two choose the number of tricks and the dealer
        options, deal = game.get_parameters(), slice(2, 2 + moves[0] * game.num_players())
        cards = options["num_suits"] * options["num_cards_per_suit"]
        return _with_stock_shuffled(guessed, Random(seed), cards, deal, 0)
    if name == "hearts" and moves[0]:
        is_passing = len(moves) < _HEARTS_DEAL + _HEARTS_PASSES
        return _with_new_passes(guessed, Random(seed)) if is_passing else guessed
    return guessed


def _with_stock_shuffled(
    state: pyspiel.State, random: Random, cards: int, deal: slice, first_seat: int
) -> pyspiel.State:
    """These games' guesses leave the undealt cards undealt, which tells what the others hold.

    Their moves are the deal, which begins with `first_seat`, then a card that is turned up, then
    the bids, and last the tricks. Only a card's move is a number below `cards`.
    """
    moves, seats = state.history(), state.num_players()
    seen = {moves[deal.stop], *moves[deal][(state.current_player() - first_seat) % seats :: seats]}
    if state.legal_actions()[0] < cards:
        seen.update(takewhile(lambda move: move < cards, reversed(moves)))
    unseen = [card for card in range(cards) if card not in seen]
    # Deal again until everyone has followed suit where they could. If that is too rare, give up.
    for attempt in range(_DEALS, -1, -1):
        renamed = dict(zip(unseen, random.sample(unseen, len(unseen)), strict=True))
        guessed = state.get_game().new_initial_state()
        for ply, move in enumerate(moves):
            action = move if ply < deal.start else renamed.get(move, move)
            if attempt and ply > deal.stop and action not in guessed.legal_actions():
                break
            guessed.apply_action(action)
        else:
            break
    return guessed


def _with_new_passes(state: pyspiel.State, random: Random) -> pyspiel.State:
    """While cards are being passed, hearts' guess has the others pass cards that they lack."""
    guessed = state.get_game().new_initial_state()
    for move in state.history():
        is_hidden = (
            not guessed.is_chance_node() and guessed.current_player() != state.current_player()
        )
        guessed.apply_action(random.choice(guessed.legal_actions()) if is_hidden else move)
    return guessed
