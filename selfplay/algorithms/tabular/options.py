"""The options that value learners share. A learner overrides a default by declaring it again."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from selfplay.notation import Spec, SpecOption
from selfplay.options import Number, Options, Share


class ValueOptions(Options):
    alpha: Share = 0.5
    gamma: Share | None = None  # by default, `default_gamma`
    epsilon: Share = 0.1
    epsilon_decay: Share = 1.0
    epsilon_min: Share = 0.0
    initial: tuple[Number, Number] = (0.0, 0.0)
    reward_win: Number | None = None
    reward_draw: Number | None = None
    reward_loss: Number | None = None
    reward_move: Number = 0.0
    symmetry: bool = False
    value: SpecOption = Spec("table")

    @field_validator("initial", mode="before")
    @classmethod
    def _as_range(cls, initial: Any) -> Any:
        if isinstance(initial, int | float):
            return initial, initial
        if not isinstance(initial, list | tuple) or len(initial) != 2:
            raise ValueError(f"should be a number or a range [low, high], not {initial!r}")
        return initial

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.initial[0] > self.initial[1]:
            raise ValueError(f"initial: give the range as [low, high], not {list(self.initial)}")
        if self.epsilon_min > self.epsilon:
            raise ValueError(f"epsilon_min: should be at most epsilon, which is {self.epsilon}")
        return self
