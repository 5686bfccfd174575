"""Why a game has no map."""

from selfplay.errors import GameError, LimitError


class CannotMap(GameError):
    reason: str


class TooLargeToMap(LimitError):
    reason: str


def cannot_map(name: str, reason: str) -> CannotMap:
    error = CannotMap(f"{name} cannot be mapped, since {reason}. Leave out mapped to play it live")
    error.reason = reason
    return error


def too_large(name: str, limit: int, evidence: str = "it has") -> TooLargeToMap:
    reason = f"{evidence} more than {limit:,} positions"
    error = TooLargeToMap(f"{cannot_map(name, reason)}, or raise limits.states")
    error.reason = reason
    return error
