"""Where a game hides something, a search must gain from what it knows and from nothing else."""

import numpy as np
import pytest

import selfplay
from selfplay.algorithms.search.tree import MOVER
from selfplay.api.players import choose_game
from selfplay.errors import GameError
from selfplay_envs import CHANCE, OVER, Rules
from selfplay_envs.guessing import find_fault
from selfplay_envs.rules import model_of
from tests.own_rules import Kuhn
from tests.players.searching import make, turn_after, weights
from tests.search.games import Flat

COINS = 8
TOSSED, CALLED, RIGHT = COINS, COINS + 1, COINS + 2
HONEST, SHOWS, KEEPS_ALL, KEEPS_ONE, LEANS, MIRRORS, SHUNS = range(7)
BIG = {"limits": {"states": 100}}  # so that there is no graph


class Coins(Rules):
    """Coins are tossed and covered. The seats take turns to call them, for 1 or -1 each."""

    def __init__(self, heads=1):
        super().__init__(2, 2, COINS + 3, (3,), COINS, 2, perfect_information=False)
        self.heads = heads  # against 1 for tails

    def mover(self, state):
        return (
            CHANCE
            if state[TOSSED] < COINS
            else OVER
            if state[CALLED] == COINS
            else state[CALLED] % 2
        )

    def chances(self, state, weights):
        weights[0], weights[1] = 1, self.heads

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        if state[TOSSED] < COINS:
            state[state[TOSSED]] = action
            state[TOSSED] += 1
            return
        is_right = state[state[CALLED]] == action
        state[RIGHT] += (2 * is_right - 1) * (1 - 2 * (state[CALLED] % 2))
        state[state[CALLED]] = 0
        state[CALLED] += 1

    def score(self, state, seat):
        return state[RIGHT] * (1 - 2 * seat)

    def observe(self, state, seat, observation):
        observation[:] = state[TOSSED:]


class GuessedCoins(Coins):
    def __init__(self, heads=1, fault=HONEST):
        super().__init__(heads)
        self.fault = fault

    def guess(self, state, seat, random):
        state[RIGHT] += self.fault == SHOWS
        for coin in range(state[CALLED], COINS - (self.fault == KEEPS_ONE)):
            if self.fault == MIRRORS or (self.fault == SHUNS and random.uniform() < 0.5):
                state[coin] = 1 - state[coin]
            elif self.fault != KEEPS_ALL and (self.fault != LEANS or random.uniform() < 0.5):
                state[coin] = random.below(1 + self.heads) > 0


def mean_return(player, rules, games=600, **keys):
    return selfplay.match(player, "random", env=rules, games=games, **keys)["reward"].mean()


def searcher(name, game, **options):
    return make(name, game, **options | ({"evaluator": Flat(game)} if name == "mcts" else {}))


@pytest.mark.parametrize(("kind", "keys"), [(GuessedCoins, BIG), (Coins, {})])
def test_a_searcher_gains_nothing_at_pure_guessing_but_knows_the_odds(kind, keys):
    """The seats forget their calls, so the small game has no exact figures but is searched."""
    # A peek would earn 4. A game's return has a deviation of 2.8, so the mean's is 0.12.
    assert abs(mean_return("uct(simulations=50)", kind(), **keys)) < 0.4
    # With odds of 3 to 1, each of its four calls is worth 0.5.
    assert mean_return("uct(simulations=200)", kind(heads=3), **keys) == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("name", ["uct", "mcts"])
@pytest.mark.parametrize(("kind", "keys"), [(GuessedCoins, BIG), (Coins, {})])
def test_the_search_is_the_same_whatever_is_hidden(name, kind, keys):
    game = choose_game(kind(), [], keys)
    player, found = searcher(name, game, simulations=40), []
    for coin in (0, 1):
        turn = turn_after(game.model, [coin] * COINS)
        player.weigh_now(turn)
        found.append(player.root_statistics(turn))
    np.testing.assert_equal(*found)
    assert found[0][0].sum() == 40
    assert not player.is_exact


def test_a_seat_cannot_act_on_a_card_that_it_has_only_guessed():
    """Searching each guess alone, it would expect to call every coin right."""
    game = choose_game(GuessedCoins(), [], BIG)
    player, turn = make("uct", game, simulations=20_000), turn_after(game.model, [0] * (COINS + 5))
    player.weigh(turn)
    assert player.root_statistics(turn)[1] == pytest.approx([-1, -1], abs=0.1)  # it is 1 behind


@pytest.mark.parametrize("name", ["uct", "mcts"])
@pytest.mark.parametrize("env", [Kuhn(), "selfplay/kuhn_poker-v0", "openspiel/kuhn_poker"])
def test_it_calls_a_bet_with_the_king_and_folds_the_jack(name, env):
    game = choose_game(env, [], {})
    player = searcher(name, game, simulations=100)
    for model in (game.model, game.graph):
        for card, choices in ((2, [0, 1]), (0, [1, 0])):
            turn = turn_after(model, [1, card, 1])
            player.weigh_now(turn)
            assert turn.weights[:2].tolist() == choices


def test_a_node_stands_for_what_its_mover_knows():
    game = choose_game(Kuhn(), [], {})
    player = make("uct", game, simulations=2000, exploration=100)
    weights(player, turn_after(game.model, [1, 0]))
    tree = player.search.trees[0]
    decisions = tree.links[tree.slots[tree.slots > 0]]
    # Seat 1 holds one of two cards after a check or a bet, and seat 0 may face one bet.
    assert sorted(decisions[:, MOVER]) == [0, 1, 1, 1, 1]


def test_a_big_game_without_a_guess_is_refused_with_the_remedy():
    with pytest.raises(GameError, match=r"uct would have to see .* guess\(state, seat, random\)"):
        make("uct", choose_game(Coins(), [], BIG))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (SHOWS, "changes what the seat sees"),
        (KEEPS_ALL, "depends on what is hidden"),
        (KEEPS_ONE, "depends on what is hidden"),
        (MIRRORS, "avoids the true state"),
        (SHUNS, "avoids the true state"),
        (LEANS, "lies closer to the true state than two guesses lie to each other"),
    ],
)
def test_a_guess_that_would_cheat_is_refused(fault, message):
    with pytest.raises(GameError, match=f"GuessedCoins.guess {message}"):
        model_of(GuessedCoins(fault=fault))


@pytest.mark.slow
def test_check_reports_on_the_guess(shell):
    name = f"{__name__}:GuessedCoins"
    status, output, _ = shell("check", name, "--games", 5)
    assert (status, "gives nothing hidden away" in " ".join(output.split())) == (0, True)
    status, _, notes = shell("check", f"{name}(fault={LEANS})")
    assert (status != 0, "lies closer" in notes) == (True, True)


def test_openspiel_resamples_a_game_that_is_too_big_to_list():
    env = "openspiel/euchre"
    games = selfplay.match("uct(simulations=8)", "random", env=env, games=4)
    assert games["reward"].abs().isin([1, 2, 4]).all()  # what a hand of euchre can pay
    with pytest.raises(GameError, match="would have to see"):
        selfplay.player("uct", "openspiel/gin_rummy")


@pytest.mark.slow
def test_every_resampling_of_openspiel_s_that_we_use_is_honest():
    from selfplay_envs.openspiel.loading import load_model
    from selfplay_envs.openspiel.resampling import RESAMPLED

    for name in RESAMPLED:
        assert find_fault(load_model(name, {}), 3000) is None, name
    assert "depends on what is hidden" in find_fault(load_model("colored_trails", {}), 500)


def test_a_forced_move_is_made_without_a_search():
    game = choose_game("selfplay/tictactoe-v0", [], {})
    player = make("uct", game)
    assert player.move(turn_after(game.model, [0, 1, 2, 4, 3, 5, 7, 6])) == 0
    assert not player.search.trees


class WrongForSeat1(Flat):
    def appraise(self, view):
        return view.mask * 1.0, 100.0 * view.seat[:, None]


def test_a_network_values_the_game_from_the_searcher_s_own_view():
    game = choose_game(GuessedCoins(), [], BIG)
    player = make("mcts", game, evaluator=WrongForSeat1(game), simulations=400)
    turn = turn_after(game.model, [0] * COINS)
    player.weigh_now(turn)
    visits, means = player.root_statistics(turn)
    assert visits.sum() == 400
    assert means == pytest.approx([0, 0], abs=0.5)
