"""Where a live environment keeps its legal actions."""

import inspect
import re
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.readers import action_mask

_LIKELY = re.compile(r"mask|(?<!il)(?<!in)(legal|valid|avail\w*)_?(move|action)s", re.IGNORECASE)


def _under(name: str, observation: Any, info: Any) -> Any:
    for holder in (observation, info):
        if isinstance(holder, Mapping) and name in holder:
            return holder[name]
    return None


def _entries(given: Any) -> np.ndarray:
    return np.asarray(list(given) if isinstance(given, Set) else given).ravel()


def is_list(given: Any, actions: int) -> bool | None:
    """Whether it lists legal actions, and is no mask. None for [0, 1], with two actions."""
    entries = _entries(given)
    if isinstance(given, Set | range) or not np.isin(entries, (0, 1)).all():
        return True
    if entries.dtype.kind not in "iu" or len(set(entries.tolist())) < len(entries):
        return False
    return None if len(entries) == actions == 2 else len(entries) != actions or not entries.any()


class Masks:
    """Reads the legal actions from `action_mask`, or from what the description's `mask` names."""

    def __init__(self, description: Mapping[str, Any], action_ranges: Sequence[range]) -> None:
        self.name: str | None = description.get("mask")
        self._lists: bool | None = description.get("mask_lists")  # None until it is found out
        self.seats, self._ranges = len(action_ranges), action_ranges
        self._every = [np.arange(len(actions)) for actions in action_ranges]
        self._widest = max(map(len, action_ranges))

    def named(self, observation: Any, info: Any) -> Any:
        return _under(self.name, observation, info) if self.name else None

    def legal(self, observation: Any, info: Any, seat: int) -> np.ndarray:
        """In order, and counted from 0."""
        actions = self._ranges[seat]
        if self.name and (given := self.named(observation, info)) is not None:
            lists = is_list(given, len(actions)) if self._lists is None else self._lists
            return self._listed(given, actions) if lists else self._allowed(given, len(actions))
        mask = action_mask(observation, info)
        if mask is not None:
            return self._allowed(mask, len(actions))
        if self.name:
            raise GameError(
                f"this game's legal actions come from {self.name}, which neither the observation "
                f"nor info holds; pass them, as in act(observation, {{{self.name!r}: ...}})"
            )
        return self._every[seat]

    def _allowed(self, mask: Any, actions: int) -> np.ndarray:
        entries = np.asarray(mask).ravel()
        if len(entries) != actions and len(entries) != self._widest:
            fix = "" if self.name else ', or if it lists the legal ones, set mask = "action_mask"'
            raise GameError(
                f"the action mask has length {len(entries)}, but there are {actions} actions; "
                f"give it an entry for each{fix}"
            )
        legal = entries.nonzero()[0]
        if not len(legal):
            raise GameError("the player to move has no legal action: its action mask is all zero")
        if legal[-1] >= actions:
            raise GameError(
                f"the action mask allows entry {legal[-1]}, but there are {actions} actions"
            )
        return legal

    def _listed(self, given: Any, actions: range) -> np.ndarray:
        entries = _entries(given)
        if not len(entries):
            raise GameError(f"the player to move has no legal action: {self.name} is empty")
        listed = sorted(set(entries.tolist())) if entries.dtype.kind in "iu" else None
        if not listed or listed[0] < actions.start or listed[-1] >= actions.stop:
            raise GameError(
                f"{self.name} must give a mask of 0s and 1s, or a list of actions from "
                f"{actions.start} to {actions.stop - 1}, not {given!r:.200}"
            )
        return np.array(listed, np.intp) - actions.start


def attribute_of(env: AECEnv, name: str) -> Any:
    """None if it has none. Not every wrapper passes attributes on."""
    found = getattr(env, name, None)
    return getattr(env.unwrapped, name, None) if found is None else found


def _needs_argument(method: Any) -> bool:
    try:
        inspect.signature(method).bind()
    except TypeError:
        return True
    return False


class MaskFetcher:
    """Puts a mask that only the environment has into the mover's info, where readers look."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._takes_agent: bool | None = None

    def completed(self, env: AECEnv, observation: Any, info: Any, agent: str) -> Any:
        if _under(self._name, observation, info) is not None:
            return info
        given = attribute_of(env, self._name)
        if callable(given):
            if self._takes_agent is None:
                self._takes_agent = _needs_argument(given)
            given = given(agent) if self._takes_agent else given()
        if given is None:
            raise GameError(
                f'mask = "{self._name}" is no key of the observation or info, and no method that '
                f"gives a mask. {suggest_mask(observation, info, env) or 'Leave it out.'}"
            )
        return {**info, self._name: given}


def suggest_mask(observation: Any, info: Any, env: AECEnv) -> str | None:
    """A sentence that points out a key or method whose name suggests the legal actions."""
    places = {"The observation": observation, "info": info}
    found = [
        (place, name)
        for place, holder in places.items()
        for name in (holder if isinstance(holder, Mapping) else ())
        if _LIKELY.search(str(name)) or name in ("legal", "valid")
    ]
    public = (name for each in (env, env.unwrapped) for name in dir(each) if name[0] != "_")
    found += [("The environment", name) for name in public if _LIKELY.search(name)]
    if not found:
        return None
    place, name = found[0]
    return f'{place} has {name!r}; if that gives the legal actions, set mask = "{name}" (--mask).'
