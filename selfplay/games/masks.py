"""Where a live environment keeps its legal actions."""

import inspect
import math
import re
from collections.abc import Mapping, Set
from functools import lru_cache
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.actions import Composite, Unnumbered, action_mask, is_flat, numberings

_LIKELY = re.compile(r"mask|(?<!il)(?<!in)(legal|valid|avail\w*)_?(move|action)s", re.IGNORECASE)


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


def _is_composite_list(given: Any, numbering: Composite) -> bool | None:
    """None if it could be either, as [[0, 1], [1, 0]] could."""
    try:
        numbering.allowed(given)
    except ValueError:
        return isinstance(given, Set | list | tuple | np.ndarray) and not is_flat(given)
    try:
        if not isinstance(given, tuple | Mapping) and list(map(numbering.number, given)):
            return None
    except ValueError:
        pass
    return False


class Masks:
    """Reads the legal actions from `action_mask`, or from what the description's `mask` names."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.name: str | None = description.get("mask")
        self._lists: bool | None = description.get("mask_lists")  # None until it is found out
        self._numberings = numberings(description)
        self._are_numbered = not isinstance(self._numberings[0], Unnumbered)
        self.seats = len(self._numberings)
        self._every = [np.arange(each.count) for each in self._numberings]
        self._widest = max(map(len, self._every))

    def named(self, observation: Any, info: Any) -> Any:
        return action_mask(observation, info, self.name) if self.name else None

    def is_list(self, given: Any, seat: int) -> bool | None:
        """Whether it lists legal actions, and is no mask. None if it could be either."""
        numbering = self._numberings[seat]
        if not self._are_numbered:
            return False
        if isinstance(numbering, Composite):
            return _is_composite_list(given, numbering)
        return is_list(given, numbering.count)

    def is_ambiguous(self, observation: Any, info: Any, seat: int) -> bool:
        """Whether the mask, read as an entry for each action, could be its parts' end to end."""
        numbering = self._numberings[seat]
        if not isinstance(numbering, Composite) or len(numbering.parts) == 1:
            return False
        mask = self.named(observation, info) if self.name else action_mask(observation, info)
        fits_both = is_flat(mask) and len(mask) == numbering.count == numbering.end_to_end
        return fits_both and not all(mask)

    def is_joint(self, legal: np.ndarray, seat: int) -> bool:
        """Whether the legal choices of one part of an action depend on the other parts."""
        numbering = self._numberings[seat]
        if not isinstance(numbering, Composite) or len(legal) == numbering.count:
            return False
        parts = np.unravel_index(legal, [size for size in numbering.sizes if size > 1])
        return len(legal) < math.prod(len(np.unique(choices)) for choices in parts)

    def legal(self, observation: Any, info: Any, seat: int) -> np.ndarray:
        """In order, and counted from 0."""
        if not self._are_numbered:
            return self._every[seat]
        if self.name and (given := self.named(observation, info)) is not None:
            lists = self.is_list(given, seat) if self._lists is None else self._lists
            return self._listed(given, seat) if lists else self._allowed(given, seat)
        mask = action_mask(observation, info)
        if mask is not None:
            return self._allowed(mask, seat)
        if self.name:
            raise GameError(
                f"this game's legal actions come from {self.name}, which neither the observation "
                f"nor info holds; pass them, as in act(observation, {{{self.name!r}: ...}})"
            )
        return self._every[seat]

    def _allowed(self, mask: Any, seat: int) -> np.ndarray:
        numbering = self._numberings[seat]
        actions, is_composite = numbering.count, isinstance(numbering, Composite)
        entries = self._combined(mask, seat) if is_composite else np.asarray(mask).ravel()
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

    def _combined(self, mask: Any, seat: int) -> np.ndarray:
        numbering = self._numberings[seat]
        try:
            return numbering.allowed(mask)
        except ValueError as error:
            if is_flat(mask) and len(mask) == self._widest:
                return np.asarray(mask)
            raise GameError(
                f"the action mask does not fit the action space: {error}; give a mask for each "
                f"part, as the space's sample takes, or an entry for each of its {numbering.count} "
                "actions"
            ) from None

    def _listed(self, given: Any, seat: int) -> np.ndarray:
        numbering = self._numberings[seat]
        actions = range(numbering.start, numbering.start + numbering.count)
        try:
            is_composite = isinstance(numbering, Composite)
            entries = _entries(list(map(numbering.number, given)) if is_composite else given)
        except ValueError as error:
            raise GameError(
                f"{self.name} must give a mask or a list of actions, not {given!r:.200}: {error}"
            ) from None
        if not len(entries):
            raise GameError(f"the player to move has no legal action: {self.name} is empty")
        listed = sorted(set(entries.tolist())) if entries.dtype.kind in "iu" else None
        if not listed or listed[0] < actions.start or listed[-1] >= actions.stop:
            raise GameError(
                f"{self.name} must give a mask of 0s and 1s, or a list of actions from "
                f"{actions.start} to {actions.stop - 1}, not {given!r:.200}"
            )
        return np.array(listed, np.intp) - actions.start

    def likely_name(self, env: AECEnv, observation: Any, info: Any, seat: int) -> str | None:
        """A key or method that seems to give the legal actions."""
        keys = (key for each in (observation, info) if isinstance(each, Mapping) for key in each)
        names = [key for key in keys if _LIKELY.search(str(key)) or key in ("legal", "valid")]
        public = (name for each in (env, env.unwrapped) for name in dir(each) if name[0] != "_")
        names += filter(_LIKELY.search, public)
        return next((n for n in names if self.legal_by(n, env, observation, info, seat)), None)

    def legal_by(
        self, name: str, env: AECEnv, observation: Any, info: Any, seat: int
    ) -> tuple[int, ...]:
        """The legal actions, if that name gave them. There are none if it could not."""
        try:
            given = action_mask(observation, info, name)
            if given is None:
                given = _from_env(env, name, env.possible_agents[seat])
            if np.isscalar(given):
                return ()
            read = self._listed if self.is_list(given, seat) else self._allowed
            return tuple(read(given, seat).tolist())
        except Exception:  # something else that has a likely name may fail in any way
            return ()


def suggest_mask(name: str) -> str:
    return f'if {name!r} gives the legal actions, set mask = "{name}" (--mask)'


def attribute_of(env: AECEnv, name: str) -> Any:
    """None if it has none. Not every wrapper passes attributes on."""
    found = getattr(env, name, None)
    return getattr(env.unwrapped, name, None) if found is None else found


@lru_cache(maxsize=64)
def _needs_agent(function: Any, is_bound: bool) -> bool:
    try:
        inspect.signature(function).bind(*["self"] if is_bound else [])
    except TypeError:
        return True
    return False


def _from_env(env: AECEnv, name: str, agent: Any) -> Any:
    """The agent's mask, from an attribute or a method of the environment."""
    given = attribute_of(env, name)
    if callable(given):
        needs_agent = _needs_agent(getattr(given, "__func__", given), inspect.ismethod(given))
        given = given(agent) if needs_agent else given()
    has_every_agents = isinstance(given, Mapping) and agent in given
    return given[agent] if has_every_agents else given


def with_named_mask(masks: Masks, env: AECEnv, observation: Any, info: Any, seat: int) -> Any:
    """The mover's info, with a mask that only the environment has put where readers look."""
    if not masks.name or masks.named(observation, info) is not None:
        return info
    given = _from_env(env, masks.name, env.possible_agents[seat])
    if given is None:
        likely = masks.likely_name(env, observation, info, seat)
        raise GameError(
            f'mask = "{masks.name}" is no key of the observation or info, and no method that '
            f"gives a mask; {suggest_mask(likely) if likely else 'leave it out'}"
        )
    return {**info, masks.name: given}
