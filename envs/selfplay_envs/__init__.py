"""Two-player games for PettingZoo. Importing this package registers them."""

from selfplay_envs.catalog import register_games

register_games()
