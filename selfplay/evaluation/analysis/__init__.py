"""From logs and cross-play to comparisons and ratings."""
