"""The fix for each ordinary way in which an environment departs from PettingZoo's contract."""

import traceback

from pettingzoo import AECEnv

DEAD_STEP = (
    "step must take None from a finished agent; begin it with `if self.terminations[agent] or "
    "self.truncations[agent]: return self._was_dead_step(action)`, where agent is "
    "self.agent_selection"
)
END_FOR_ALL = "when the game ends, set terminations to True for every agent, not only the mover"

_BY_AGENT = "a dict with an entry for each agent"
_ATTRIBUTES = {
    "_cumulative_rewards": "a dict with 0 for each agent; step then sets the mover's to 0, fills "
    "self.rewards and calls self._accumulate_rewards()",
    "agent_selection": "the agent to move",
    "agents": "a list of those in the game",
    **dict.fromkeys(("rewards", "terminations", "truncations", "infos"), _BY_AGENT),
}


def broken_contract(error: Exception) -> str | None:
    """The fix, if the error comes from a missing argument or attribute."""
    text = str(error)
    if isinstance(error, TypeError) and "reset()" in text and "keyword argument" in text:
        return (
            "every game is seeded, so write `def reset(self, seed=None, options=None)` and draw "
            "any chance from that seed"
        )
    name = error.name if isinstance(error, AttributeError) else None
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    if isinstance(error, KeyError) and "_cumulative_rewards[" in line:
        name = "_cumulative_rewards"
    return f"reset must set self.{name} to {_ATTRIBUTES[name]}" if name in _ATTRIBUTES else None


def shimmy_advice(env: AECEnv) -> str | None:
    """For Shimmy's wrapper of an OpenSpiel game, the way to play that game without it."""
    if not type(env.unwrapped).__module__.startswith("shimmy.openspiel"):
        return None
    name = getattr(env.unwrapped, "game_name", "NAME")
    return (
        "Shimmy's OpenSpiel wrapper can pay a reward twice and cut a game short. "
        f'env = "openspiel/{name}" is the same game without those faults.'
    )


def traceback_of(error: BaseException) -> str:
    """Without the frame that caught it."""
    below = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(type(error), error, below)).rstrip()
