"""Two-player limit poker with one private card each, which Kuhn and Leduc poker both are.

words 0, 1   each seat's card      (a card c is held as the bit 1 << c, so 0 is "not dealt")
word 2       the public card, dealt before the second round
words 3, 4   each seat's chips in the pot
words 5...   the round, its moves and raises so far, who folded, and the betting as observed

An observation is OpenSpiel's information state tensor, and a key is the same bits in one word:

    | seat (2) | own card (deck) | public card (deck, if any) | 2 for each move of each round |
"""

from typing import ClassVar

import numpy as np

from selfplay_envs.bits import copy_words
from selfplay_envs.native import Bytes, IntGrid, Ints, inline, kernel
from selfplay_envs.rules import CHANCE, OVER, Rules

CARDS, PUBLIC, STAKES, ROUND, MOVES, RAISES, FOLDED, BETTING = 0, 2, 3, 5, 6, 7, 8, 9

# What an action can mean. To check is to call nothing.
ILLEGAL, FOLD, CALL, RAISE = 0, 1, 2, 3

ANTE = 1
RANKS = "JQK"


class Poker(Rules):
    """Seat 0 opens every round. Card c has the rank c // suits."""

    suits: int
    deck: int
    raise_sizes: Ints  # [round]
    meanings: IntGrid  # [raises so far in the round, action]
    round_moves: int  # the most that a round can have
    first_shown: int  # this action and the next have a bit in each move's pair
    betting_start: int  # in the observation

    has_stakes: ClassVar[bool] = True
    action_names: ClassVar[tuple[str, ...]]

    def __init__(self, suits: int, raise_sizes: list[int], meanings: list[list[int]]) -> None:
        rounds, most_raises = len(raise_sizes), len(meanings) - 1
        self.suits, self.deck = suits, suits * len(RANKS)
        self.raise_sizes, self.meanings = np.array(raise_sizes), np.array(meanings)
        self.round_moves = most_raises + 2
        self.first_shown = len(self.action_names) - 2
        self.betting_start = 2 + rounds * self.deck
        super().__init__(
            words=BETTING + 1,
            actions=len(self.action_names),
            longest=rounds * self.round_moves + rounds + 1,  # deals included
            observation_shape=(self.betting_start + 2 * rounds * self.round_moves,),
        )
        self.width = self.deck
        self.greatest_return = ANTE + most_raises * sum(raise_sizes)
        self.perfect_information = False
        self.has_chance = True

    def betting(self, state: Ints) -> list[list[int]]:
        """The actions of each round that has begun."""
        rounds = []
        for index in range(min(state[ROUND] + 1, len(self.raise_sizes))):
            moves = (self._pair(state[BETTING], index, move) for move in range(self.round_moves))
            rounds.append([self.first_shown + pair - 1 for pair in moves if pair])
        if state[FOLDED] and self.first_shown:
            rounds[-1].append(0)
        return rounds

    @inline
    def _pair(self, betting: int, round_index: int, move: int) -> int:
        return betting >> 2 * (round_index * self.round_moves + move) & 3

    @kernel
    def start(self, state: Ints) -> None:
        for word in range(self.words):
            state[word] = 0
        state[STAKES] = state[STAKES + 1] = ANTE

    @kernel
    def mover(self, state: Ints) -> int:
        if state[FOLDED] or state[ROUND] == len(self.raise_sizes):
            return OVER
        return state[MOVES] & 1 if state[CARDS + 1 + state[ROUND]] else CHANCE

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        count = 0
        if self.mover(state) == CHANCE:
            dealt = state[CARDS] | state[CARDS + 1] | state[PUBLIC]
            for card in range(self.deck):
                actions[count] = card
                count += 1 - (dealt >> card & 1)
        else:
            for action in range(self.actions):
                actions[count] = action
                count += self.meanings[state[RAISES], action] != ILLEGAL
        return count

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        copy_words(state, after, self.words)
        if self.mover(after) == CHANCE:
            after[CARDS + (after[CARDS] != 0) + (after[CARDS + 1] != 0)] = 1 << action
        else:
            self._bet(after, action)

    @inline
    def _bet(self, state: Ints, action: int) -> None:
        seat, meaning = state[MOVES] & 1, self.meanings[state[RAISES], action]
        if action >= self.first_shown:
            move = state[ROUND] * self.round_moves + state[MOVES]
            state[BETTING] |= 1 << 2 * move + action - self.first_shown
        state[MOVES] += 1
        if meaning == FOLD:
            state[FOLDED] = 1 << seat
            return
        state[STAKES + seat] = state[STAKES + 1 - seat]
        if meaning == RAISE:
            state[STAKES + seat] += self.raise_sizes[state[ROUND]]
            state[RAISES] += 1
        elif state[MOVES] > 1:
            state[ROUND] += 1
            state[MOVES] = state[RAISES] = 0

    @inline
    def _strength(self, state: Ints, seat: int) -> int:
        """Folding is weakest, and a pair with the public card beats any rank."""
        if state[FOLDED] >> seat & 1:
            return -1
        rank, cards_of_rank = 0, (1 << self.suits) - 1
        while not state[CARDS + seat] & cards_of_rank:
            rank, cards_of_rank = rank + 1, cards_of_rank << self.suits
        return self.deck if state[PUBLIC] & cards_of_rank else rank

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        if self.mover(state) != OVER:
            return 0.0
        lead = self._strength(state, seat) - self._strength(state, 1 - seat)
        return state[STAKES + 1 - seat] * (lead > 0) - state[STAKES + seat] * (lead < 0)

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        cards = state[CARDS + seat] | state[PUBLIC] << self.deck
        return 1 << seat | cards << 2 | state[BETTING] << self.betting_start

    @kernel
    def observe(self, state: Ints, seat: int, observation: Bytes) -> None:
        key = self.key(state, seat)
        for bit in range(len(observation)):
            observation[bit] = key >> bit & 1

    @kernel
    def recall(self, observation: Bytes, state: Ints) -> bool:
        """The other seat is given the lowest card that the mover cannot see."""
        key = 0
        for bit in range(len(observation)):
            key |= int(observation[bit] != 0) << bit
        seat, cards = key >> 1 & 1, (key & (1 << self.betting_start) - 1) >> 2
        own, public = cards & (1 << self.deck) - 1, cards >> self.deck
        if not own or own & own - 1 or public & public - 1 or own == public:
            return False
        self.start(state)
        state[CARDS + seat] = own
        state[CARDS + 1 - seat] = ~(own | public) & (own | public) + 1
        self._replay(state, key >> self.betting_start, public)
        return self.mover(state) == seat and self.key(state, seat) == key

    @inline
    def _replay(self, state: Ints, betting: int, public: int) -> None:
        """Follow the betting for as long as it is legal."""
        while self.mover(state) < CHANCE:
            pair = self._pair(betting, state[ROUND], state[MOVES])
            action = self.first_shown + (pair >> 1)
            if not pair or self.meanings[state[RAISES], action] == ILLEGAL:
                return
            self._bet(state, action)
            if self.mover(state) == CHANCE:
                state[PUBLIC] = public
