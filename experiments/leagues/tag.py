"""`mpe/simple_tag-v4` as compiled rules, which train faster, and a scripted player for it."""

import math

import numpy as np

import selfplay
from selfplay_envs import CHANCE, Rules

# The bodies are three predators, the prey and two obstacles. Each has an x and a y in the state.
SEATS, PREY, BODIES = 4, 3, 6
PLACES, SPEEDS, ACTIONS, SCORES, TURN, DRAWN = 0, 12, 20, 24, 26, 27
RADIUS = 0.075, 0.075, 0.075, 0.05, 0.2, 0.2
THRUST, TOP_SPEED = (3.0, 3.0, 3.0, 4.0), (1.0, 1.0, 1.0, 1.3)
HEADINGS = (0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)
STEP, DAMPING, STIFFNESS, MARGIN = 0.1, 0.25, 100.0, 0.001
GRID = 101  # starting places along each axis


class Tag(Rules):
    """Each touch pays the predators 10 and costs the prey 10. The prey also pays for straying."""

    def __init__(self) -> None:
        super().__init__(
            players=SEATS,
            actions=len(HEADINGS),
            state_size=DRAWN + 1,
            observation_shape=(16,),
            longest=25,
            chance_outcomes=GRID,
            state_dtype=float,
            real_time=True,
            sides={"predators": [0, 1, 2], "prey": [PREY]},
        )

    def mover(self, state: np.ndarray) -> int:
        return CHANCE if state[DRAWN] < 2 * BODIES else int(state[TURN])

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        mask[:] = True

    def chances(self, state: np.ndarray, weights: np.ndarray) -> None:
        weights[:] = 1.0

    def play(self, state: np.ndarray, action: int) -> None:
        drawn, seat = int(state[DRAWN]), int(state[TURN])
        if drawn < 2 * BODIES:
            reach = 1.0 if drawn < 2 * SEATS else 0.9
            state[PLACES + drawn] = reach * (2 * (action + 0.5) / GRID - 1)
            state[DRAWN] += 1
            return
        state[ACTIONS + seat], state[TURN] = action, (seat + 1) % SEATS
        if seat == PREY:
            move(state)
            pay(state)
            state[ACTIONS : ACTIONS + SEATS] = 0

    def score(self, state: np.ndarray, seat: int) -> float:
        return state[SCORES + (seat == PREY)]

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """Its speed and place, where the obstacles and the others are, and the prey's speed."""
        for axis in range(2):
            own = state[PLACES + 2 * seat + axis]
            observation[axis], observation[2 + axis] = state[SPEEDS + 2 * seat + axis], own
            entry = 4 + axis
            for body in (4, 5, 0, 1, 2, 3):
                if body != seat:
                    observation[entry] = state[PLACES + 2 * body + axis] - own
                    entry += 2
            if seat != PREY:
                observation[entry] = state[SPEEDS + 2 * PREY + axis]


def offset(state: np.ndarray, body: int, other: int) -> complex:
    x, y = PLACES + 2 * body, PLACES + 2 * other
    return complex(state[x] - state[y], state[x + 1] - state[y + 1])


def force(state: np.ndarray, seat: int) -> complex:
    x, y = HEADINGS[int(state[ACTIONS + seat])]
    total = THRUST[seat] * complex(x, y)
    for other in range(BODIES):
        away = offset(state, seat, other)
        overlap = RADIUS[seat] + RADIUS[other] - abs(away)
        if away != 0 and overlap > -20 * MARGIN:  # beyond that, the soft contact is nothing
            total += STIFFNESS * MARGIN * math.log1p(math.exp(overlap / MARGIN)) * away / abs(away)
    return total


def move(state: np.ndarray) -> None:
    forces = force(state, 0), force(state, 1), force(state, 2), force(state, PREY)
    for seat in range(SEATS):
        place, speed = PLACES + 2 * seat, SPEEDS + 2 * seat
        state[place] += STEP * state[speed]
        state[place + 1] += STEP * state[speed + 1]
        new = (1 - DAMPING) * complex(state[speed], state[speed + 1]) + STEP * forces[seat]
        new *= TOP_SPEED[seat] / max(abs(new), TOP_SPEED[seat])
        state[speed], state[speed + 1] = new.real, new.imag


def pay(state: np.ndarray) -> None:
    for predator in range(PREY):
        if abs(offset(state, predator, PREY)) < RADIUS[predator] + RADIUS[PREY]:
            state[SCORES] += 10
            state[SCORES + 1] -= 10
    for axis in range(2):
        out = abs(state[PLACES + 2 * PREY + axis])
        state[SCORES + 1] -= max(0, 10 * out - 9) if out < 1 else min(math.exp(2 * out - 2), 10)


def heading_for(goal: np.ndarray) -> np.ndarray:
    """[turn, action]: all the probability is on the push that points most nearly that way."""
    return np.eye(len(HEADINGS))[(goal @ np.transpose(HEADINGS)).argmax(axis=1)]


@selfplay.batched(lanes=256)
def scripted(view) -> np.ndarray:
    """A predator aims a little ahead of the prey. The prey flees them all, and shuns the edge."""
    seen = view.observation
    speed, place, others = seen[:, :2], seen[:, 2:4], seen[:, 8:14].reshape(-1, 3, 2)
    chase = others[:, 2] + 0.3 * (seen[:, 14:] - speed)
    threat = (others / (np.linalg.norm(others, axis=2, keepdims=True) ** 3 + 1e-6)).sum(axis=1)
    flight = -threat - 20 * (place + 0.3 * speed) ** 5
    return heading_for(np.where((view.seat == PREY)[:, None], flight, chase))
