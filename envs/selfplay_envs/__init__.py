"""Games for PettingZoo. Importing this package registers them."""

from selfplay_envs.registration import register_games

register_games()
