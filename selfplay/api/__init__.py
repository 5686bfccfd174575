"""The functions that `selfplay` exports."""
