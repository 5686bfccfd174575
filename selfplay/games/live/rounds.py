"""A ParallelEnv, played a seat at a time."""

from collections.abc import Mapping
from typing import Any

from gymnasium import Space
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from selfplay.errors import GameError

_STEP_ANSWER = ("observations", "rewards", "terminations", "truncations", "infos")


def in_turns(env: ParallelEnv) -> AECEnv:
    # This wrapper asks everyone for a move, and throws away all but one.
    return env.aec_env if type(env) is turn_based_aec_to_parallel_wrapper else Rounds(env)


def moves_at_once(env: AECEnv) -> bool:
    """Whether the game goes in rounds, in each of which every agent moves once."""
    return isinstance(env, Rounds) or bool(getattr(env, "metadata", {}).get("is_parallelizable"))


class Rounds(AECEnv):
    """The environment hears of no move until the round is complete, so nothing can show one.

    All agents take their dead steps at the very end. So, unlike in `parallel_to_aec`, one may be
    paid before it joins or after it leaves, and may come back.
    """

    agent_selection: Any

    def __init__(self, env: ParallelEnv) -> None:
        self.env = env
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)

    @property
    def possible_agents(self) -> list[Any]:
        return list(self.env.possible_agents)

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    @property
    def hides_move(self) -> bool:
        """Whether another agent must still move in this round, after the selected one."""
        return len(self._due) > 1

    def observation_space(self, agent: Any) -> Space:
        return self.env.observation_space(agent)

    def action_space(self, agent: Any) -> Space:
        return self.env.action_space(agent)

    def observe(self, agent: Any) -> Any:
        return self._observations.get(agent)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.agents = self.possible_agents
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[Any, Any] = {agent: {} for agent in self.agents}
        self._observations: dict[Any, Any] = {}
        self._present: list[Any] = []  # the environment's `agents`
        self._playing: list[Any] = []  # those of them that have not ended
        given = {} if options is None else {"options": options}
        answer = self.env.reset(seed=seed, **given)
        observations, infos = _dicts(answer, "reset", ("observations", "infos"))
        self._open_round(observations, {}, {}, infos)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, Any]:
        agent = self.agent_selection
        return (
            self._observations.get(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def step(self, action: Any) -> None:
        mover, due = self.agent_selection, self._due
        if not self._moves:  # only the move that completes a round is paid
            self._clear_rewards()
        if not due:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[mover], self._moves[mover] = 0.0, action
        del due[0]
        if due:
            self.agent_selection = due[0]
            return
        observations, rewards, *rest = _dicts(self.env.step(self._moves), "step", _STEP_ANSWER)
        for agent, reward in rewards.items():
            if agent not in self.rewards:
                raise _stranger(agent)
            self.rewards[agent] = reward = float(reward)
            self._cumulative_rewards[agent] += reward
        self._open_round(observations, *rest)

    def _open_round(self, observations: Any, terminated: Any, truncated: Any, infos: Any) -> None:
        present = list(self.env.agents)
        is_same = present and present == self._present == self._playing
        if not is_same or any(terminated.values()) or any(truncated.values()):
            self._note_comings_and_goings(present, terminated, truncated, infos)
        self._moves: dict[Any, Any] = {}
        self._observations.update(observations)
        self._due = self._playing.copy()
        for agent in self._due:
            if agent not in observations:
                raise GameError(f"{agent} is in agents, so it must be given an observation")
            self.infos[agent] = infos.get(agent) or {}
        self.agent_selection = (self._due or self.agents)[0]

    def _note_comings_and_goings(
        self, present: list[Any], terminated: Any, truncated: Any, infos: Any
    ) -> None:
        for agent in present:
            if agent not in self.rewards:
                raise _stranger(agent)
        for agent in self.agents:
            if agent in present and agent not in self._present:
                self.terminations[agent] = self.truncations[agent] = False
            if agent in present or agent in self._present:
                self.truncations[agent] = bool(truncated.get(agent, self.truncations[agent]))
                self.terminations[agent] = bool(terminated.get(agent, self.terminations[agent]))
                if agent not in present and not self.truncations[agent]:
                    self.terminations[agent] = True
                self.infos[agent] = infos.get(agent) or {}
        self._present = present
        self._playing = [agent for agent in present if not self._has_ended(agent)]
        if not self._playing:
            self.terminations |= {each: True for each in self.agents if not self._has_ended(each)}

    def _has_ended(self, agent: Any) -> bool:
        return self.terminations[agent] or self.truncations[agent]


def _stranger(agent: Any) -> GameError:
    return GameError(f"{agent!r} plays or is paid, so list it in possible_agents")


def _dicts(answer: Any, method: str, names: tuple[str, ...]) -> Any:
    fits = isinstance(answer, (tuple, list)) and len(answer) == len(names)
    if not fits or not all(type(part) is dict or isinstance(part, Mapping) for part in answer):
        raise GameError(
            f"a ParallelEnv's {method} must return ({', '.join(names)}), each a dict by agent"
        )
    return answer
