"""What the trial of copies takes from the checks."""

from selfplay.games.checks.playouts import global_luck_restored as global_luck_restored
