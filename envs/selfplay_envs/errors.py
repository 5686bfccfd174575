"""The errors that a game can raise without `selfplay`, whose `errors` module has the rest."""


class SelfplayError(Exception):
    """A mistake in what was asked for. The message names the cause and the fix."""


class GameError(SelfplayError):
    """An environment or player that broke its contract, or that does not fit the other."""
