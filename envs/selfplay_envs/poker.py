"""Limit poker with one private card each, which Kuhn and Leduc poker both are.

word 0       the public card, dealt before the second round
words 1-6    the round, its moves and raises so far, how many seats have yet to answer, who has
             folded, and the betting as observed
words 7...   each seat's card, then each seat's chips in the pot

A card c is held as the bit 1 << c, so 0 is "not dealt". An observation is OpenSpiel's information
state tensor, and a key is the same bits in one word:

    | seat (seats) | own card (deck) | public card (deck, if any) | 2 for each move of each round |
"""

from typing import ClassVar

import numpy as np

from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import IntGrid, Ints, Singles, inline, kernel

PUBLIC, ROUND, MOVES, RAISES, UNANSWERED, FOLDED, BETTING, CARDS = range(8)

# What an action can mean. To check is to call nothing.
ILLEGAL, FOLD, CALL, RAISE = 0, 1, 2, 3

ANTE = 1


class Poker(Model):
    """Seat 0 opens every round. There is a rank more than seats; card c has the rank c // suits.

    The turn never skips a seat, so over two seats there must be one round, with one raise.
    """

    stakes: int  # the word of seat 0's chips
    suits: int
    deck: int
    raise_sizes: Ints  # [round]
    meanings: IntGrid  # [raises so far in the round, action]
    round_moves: int  # the most that a round can have
    first_shown: int  # this action and the next have a bit in each move's pair
    betting_start: int  # in the observation

    zero_sum = True
    has_stakes = True
    action_names: ClassVar[tuple[str, ...]]

    def __init__(
        self, seats: int, suits: int, raise_sizes: list[int], meanings: list[list[int]]
    ) -> None:
        rounds, most_raises = len(raise_sizes), len(meanings) - 1
        self.suits, self.deck = suits, suits * (seats + 1)
        self.stakes = CARDS + seats
        self.raise_sizes, self.meanings = np.array(raise_sizes), np.array(meanings)
        self.round_moves = seats + most_raises * (seats - 1)
        self.first_shown = len(self.action_names) - 2
        self.betting_start = seats + rounds * self.deck
        super().__init__(
            seats=seats,
            words=CARDS + 2 * seats,
            actions=len(self.action_names),
            longest=rounds * self.round_moves + rounds - 1 + seats,  # deals included
            observation_shape=(self.betting_start + 2 * rounds * self.round_moves,),
        )
        self.width = self.deck
        self.greatest_return = (seats - 1) * (ANTE + most_raises * sum(raise_sizes))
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
        for seat in range(self.seats):
            state[self.stakes + seat] = ANTE
        state[UNANSWERED] = self.seats

    @kernel
    def mover(self, state: Ints) -> int:
        if self._one_is_left(state) or state[ROUND] == len(self.raise_sizes):
            return OVER
        last_dealt = state[PUBLIC] if state[ROUND] else state[CARDS + self.seats - 1]
        return state[MOVES] % self.seats if last_dealt else CHANCE

    @inline
    def _one_is_left(self, state: Ints) -> bool:
        playing = ~state[FOLDED] & (1 << self.seats) - 1
        return playing & playing - 1 == 0

    @inline
    def _dealt(self, state: Ints) -> int:
        dealt = state[PUBLIC]
        for seat in range(self.seats):
            dealt |= state[CARDS + seat]
        return dealt

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        count = 0
        if self.mover(state) == CHANCE:
            dealt = self._dealt(state)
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
            word = PUBLIC if after[ROUND] else CARDS
            while after[word]:
                word += 1
            after[word] = 1 << action
        else:
            self._bet(after, action)

    @inline
    def _bet(self, state: Ints, action: int) -> None:
        seat, meaning = state[MOVES] % self.seats, self.meanings[state[RAISES], action]
        if action >= self.first_shown:
            move = state[ROUND] * self.round_moves + state[MOVES]
            state[BETTING] |= 1 << 2 * move + action - self.first_shown
        state[MOVES] += 1
        state[UNANSWERED] -= 1
        if meaning == FOLD:
            state[FOLDED] |= 1 << seat
        else:
            for other in range(self.seats):
                state[self.stakes + seat] = max(
                    state[self.stakes + seat], state[self.stakes + other]
                )
        if meaning == RAISE:
            state[self.stakes + seat] += self.raise_sizes[state[ROUND]]
            state[RAISES] += 1
            state[UNANSWERED] = self.seats - 1
        elif not state[UNANSWERED] and not self._one_is_left(state):
            state[ROUND] += 1
            state[MOVES] = state[RAISES] = 0
            state[UNANSWERED] = self.seats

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
        own, pot, equals, is_beaten = self._strength(state, seat), 0, 0, False
        for other in range(self.seats):
            strength = self._strength(state, other)
            pot += state[self.stakes + other]
            equals += strength == own
            is_beaten |= strength > own
        return (0.0 if is_beaten else pot / equals) - state[self.stakes + seat]

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        cards = state[CARDS + seat] | state[PUBLIC] << self.deck
        return 1 << seat | cards << self.seats | state[BETTING] << self.betting_start

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        key = self.key(state, seat)
        for bit in range(len(observation)):
            observation[bit] = key >> bit & 1

    @kernel
    def recall(self, observation: Singles, state: Ints) -> bool:
        """The other seats are given the lowest cards that the mover cannot see."""
        key = 0
        for bit in range(len(observation)):
            key |= int(observation[bit] != 0) << bit
        seat, cards = 0, (key & (1 << self.betting_start) - 1) >> self.seats
        while seat < self.seats - 1 and not key >> seat & 1:
            seat += 1
        own, public = cards & (1 << self.deck) - 1, cards >> self.deck
        if not own or own & own - 1 or public & public - 1 or own == public:
            return False
        self.start(state)
        state[CARDS + seat] = own
        for other in range(self.seats):
            if other != seat:
                taken = self._dealt(state) | public
                state[CARDS + other] = ~taken & taken + 1
        self._replay(state, key >> self.betting_start, public)
        return self.mover(state) == seat and self.key(state, seat) == key

    @inline
    def _replay(self, state: Ints, betting: int, public: int) -> None:
        """Follow the betting for as long as it is legal."""
        while self.mover(state) >= 0:
            pair = self._pair(betting, state[ROUND], state[MOVES])
            action = self.first_shown + (pair >> 1)
            if not pair or self.meanings[state[RAISES], action] == ILLEGAL:
                return
            self._bet(state, action)
            if self.mover(state) == CHANCE:
                state[PUBLIC] = public
