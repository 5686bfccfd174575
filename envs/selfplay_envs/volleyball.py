"""Slime volleyball, with the rules of David Ha's `slimevolleygym`. The example of real-time rules.

Two slimes run and jump, each in its half of a court, and a ball bounces off them. Whoever lets the
ball touch its half of the ground loses a point. x runs from -24 to 24, and y upward from 0.
"""

import math

import numpy as np

from selfplay_envs import CHANCE, OVER, Rules
from selfplay_envs.errors import whole_number

ACTIONS = "stand", "forward", "back", "jump", "jump forward", "jump back"

# A body takes four entries of the state. Seat 0's slime comes first, on the right, then seat 1's.
X, Y, VX, VY = range(4)
BALL = 8
POINTS = 12  # one entry for each seat
TURN = 14  # the seat that is to choose in this round
FIRST_ACTION = 15  # seat 0's, which waits here unseen until seat 1 has chosen
HELD = 16  # for so many more frames the ball hangs still before it is served
UNDRAWN = 17  # how many of the serve's two speeds chance has yet to draw

HALF_COURT, GROUND, CEILING = 24.0, 1.5, 48.0
NET_TOP, NET_RADIUS = 3.5, 0.5  # a post with a round top
SLIME_RADIUS, BALL_RADIUS = 1.5, 0.5
RUN_SPEED, JUMP_SPEED, TOP_BALL_SPEED, GRAVITY = 17.5, 13.5, 22.5, 29.4
FRAME = 1 / 30  # seconds
PUSH = 0.1  # the ball is pushed out of what it has hit in steps of this length
CLEARANCE = PUSH * FRAME
SERVE_HEIGHT, SERVE_FRAMES, SERVE_SPEEDS = 12.0, 30, 100

_PIXELS = 10  # for each unit of length
_SKY, _SAND, _NET, _BALL = (226, 240, 250), (222, 203, 160), (90, 90, 100), (240, 170, 20)
_SEAT_COLOURS = (0, 114, 178), (213, 94, 0)


class Volleyball(Rules):
    """In each round both seats choose, and their actions then last for `repeat` frames.

    A point pays 1 and costs the other 1. The match ends when a seat has lost all its `lives`, and
    is cut short after `frames` frames.
    """

    seat_names = "blue", "orange"

    def __init__(self, repeat: int = 3, lives: int = 5, frames: int = 3000) -> None:
        self.repeat = whole_number("repeat", repeat, 1, 30)
        self.lives = whole_number("lives", lives, 1, 100)
        self.render_fps = 1 / (self.repeat * FRAME)
        super().__init__(
            players=2,
            actions=len(ACTIONS),
            state_size=UNDRAWN + 1,
            observation_shape=(12,),
            longest=math.ceil(whole_number("frames", frames, 1, 1_000_000) / self.repeat),
            chance_outcomes=SERVE_SPEEDS,
            state_dtype=float,
            real_time=True,
        )

    def start(self, state: np.ndarray) -> None:
        for seat in range(2):
            state[slime_of(seat) + X] = side_of(seat) * HALF_COURT / 2
            state[slime_of(seat) + Y] = GROUND
        hold_ball(state)

    def mover(self, state: np.ndarray) -> int:
        if max(state[POINTS], state[POINTS + 1]) == self.lives:
            return OVER
        return CHANCE if state[UNDRAWN] else int(state[TURN])

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        mask[:] = True

    def chances(self, state: np.ndarray, weights: np.ndarray) -> None:
        weights[:] = 1.0

    def play(self, state: np.ndarray, action: int) -> None:
        if state[UNDRAWN]:
            draw_serve(state, (action + 0.5) / SERVE_SPEEDS)
        elif state[TURN] == 0:
            state[TURN], state[FIRST_ACTION] = 1, action
        else:
            first_action = int(state[FIRST_ACTION])
            state[TURN] = state[FIRST_ACTION] = 0
            for _ in range(self.repeat):
                move_slime(state, 0, first_action)
                move_slime(state, 1, action)
                move_ball(state)
                if state[BALL + Y] <= GROUND + BALL_RADIUS:
                    state[POINTS + (1 if state[BALL + X] > 0 else 0)] += 1
                    hold_ball(state)
                    break

    def score(self, state: np.ndarray, seat: int) -> float:
        return state[POINTS + seat] - state[POINTS + 1 - seat]

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """x, y, vx and vy of the seat's slime, the ball and the other slime, divided by 10.

        Each slime is shown as if it stood on the right, and the ball as the seat's own slime is.
        """
        own, other = slime_of(seat), slime_of(1 - seat)
        for place, body in enumerate((own, BALL, other)):
            mirror = side_of(1 - seat if body == other else seat)
            for entry in range(4):
                sign = mirror if entry in (X, VX) else 1
                observation[4 * place + entry] = sign * state[body + entry] / 10

    def action_name(self, action: int) -> str:
        return ACTIONS[action]

    def render(self, state: np.ndarray, seat: int | None) -> np.ndarray:
        """The lower half of the court, the same for every seat, with a dot for each point won."""
        y, x = np.ogrid[HALF_COURT : 0 : -1 / _PIXELS, -HALF_COURT : HALF_COURT : 1 / _PIXELS]

        def disc(centre_x: float, centre_y: float, radius: float) -> np.ndarray:
            return (x - centre_x) ** 2 + (y - centre_y) ** 2 <= radius**2

        picture = np.full((y.size, x.size, 3), _SKY, np.uint8)
        picture[disc(0, NET_TOP, NET_RADIUS) | ((abs(x) <= NET_RADIUS) & (y <= NET_TOP))] = _NET
        for player, colour in enumerate(_SEAT_COLOURS):
            slime_x, slime_y = state[slime_of(player) + X], state[slime_of(player) + Y]
            picture[disc(slime_x, slime_y, SLIME_RADIUS) & (y >= slime_y)] = colour
            for point in range(int(state[POINTS + player])):
                picture[disc(side_of(player) * (22 - 1.5 * point), 22, 0.5)] = colour
        picture[disc(state[BALL + X], state[BALL + Y], BALL_RADIUS)] = _BALL
        picture[y[:, 0] <= GROUND] = _SAND
        return picture


def slime_of(seat: int) -> int:
    """Where its slime begins in the state."""
    return 4 * seat


def side_of(seat: int) -> int:
    """The sign of x in its half of the court."""
    return 1 - 2 * seat


def hold_ball(state: np.ndarray) -> None:
    state[BALL + X], state[BALL + Y] = 0, SERVE_HEIGHT
    state[HELD], state[UNDRAWN] = SERVE_FRAMES, 2


def draw_serve(state: np.ndarray, luck: float) -> None:
    """The speed across is from -20 to 20, and the speed upward from 10 to 25."""
    if state[UNDRAWN] == 2:
        state[BALL + VX] = 40 * luck - 20
    else:
        state[BALL + VY] = 15 * luck + 10
    state[UNDRAWN] -= 1


def move_slime(state: np.ndarray, seat: int, action: int) -> None:
    slime, side = slime_of(seat), side_of(seat)
    jumps, run = divmod(action, 3)
    state[slime + VX] = side * RUN_SPEED * (0, -1, 1)[run]
    if state[slime + Y] <= GROUND + CLEARANCE:
        state[slime + VY] = jumps * JUMP_SPEED
    else:
        state[slime + VY] -= GRAVITY * FRAME
    glide(state, slime)
    if state[slime + Y] <= GROUND:
        state[slime + Y], state[slime + VY] = GROUND, 0
    nearest, farthest = NET_RADIUS + SLIME_RADIUS, HALF_COURT - SLIME_RADIUS
    distance = side * state[slime + X]
    if not nearest < distance < farthest:
        state[slime + X], state[slime + VX] = side * min(max(distance, nearest), farthest), 0


def glide(state: np.ndarray, body: int) -> None:
    state[body + X] += state[body + VX] * FRAME
    state[body + Y] += state[body + VY] * FRAME


def move_ball(state: np.ndarray) -> None:
    if state[HELD]:
        state[HELD] -= 1
        return
    state[BALL + VY] -= GRAVITY * FRAME
    speed = math.sqrt(state[BALL + VX] ** 2 + state[BALL + VY] ** 2)
    if speed > TOP_BALL_SPEED:
        state[BALL + VX] *= TOP_BALL_SPEED / speed
        state[BALL + VY] *= TOP_BALL_SPEED / speed
    came_from = state[BALL + X]
    glide(state, BALL)
    for slime in (slime_of(1), slime_of(0)):
        place = state[slime + X], state[slime + Y]
        bounce(state, place, (state[slime + VX], state[slime + VY]), SLIME_RADIUS)
    bounce(state, (0.0, NET_TOP), (0.0, 0.0), NET_RADIUS)
    rebound_from_walls(state, came_from)


def bounce(
    state: np.ndarray, centre: tuple[float, float], speed: tuple[float, float], radius: float
) -> None:
    """If the ball overlaps this disc, push it clear and reflect its speed relative to the disc."""
    across, up = state[BALL + X] - centre[0], state[BALL + Y] - centre[1]
    if not 0 < across**2 + up**2 < (radius + BALL_RADIUS) ** 2:
        return
    distance = math.sqrt(across**2 + up**2)
    across, up = across / distance, up / distance
    push = PUSH * math.ceil((radius + BALL_RADIUS - distance) / PUSH)
    outward = (state[BALL + VX] - speed[0]) * across + (state[BALL + VY] - speed[1]) * up
    state[BALL + X] += push * across
    state[BALL + Y] += push * up
    state[BALL + VX] -= 2 * outward * across
    state[BALL + VY] -= 2 * outward * up


def rebound_from_walls(state: np.ndarray, came_from: float) -> None:
    """Turn the ball back at the court's ends, at the ceiling, and at the sides of the net."""
    x, y = state[BALL + X], state[BALL + Y]
    end, net = HALF_COURT - BALL_RADIUS, NET_RADIUS + BALL_RADIUS
    if abs(x) >= end:
        state[BALL + X], state[BALL + VX] = math.copysign(end - CLEARANCE, x), -state[BALL + VX]
    if y >= CEILING - BALL_RADIUS:
        state[BALL + Y], state[BALL + VY] = CEILING - BALL_RADIUS - CLEARANCE, -state[BALL + VY]
    side = math.copysign(1, came_from)
    if y <= NET_TOP and side * x <= net < side * came_from:
        state[BALL + X], state[BALL + VX] = side * (net + CLEARANCE), -state[BALL + VX]
