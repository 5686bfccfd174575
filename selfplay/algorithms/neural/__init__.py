"""Learners that train a network: `mmd`, `ppo`, `dqn` and `alphazero`.

A learner plays through the arena and records what happens. Once it is due, the collector hands
those trajectories to its `update`. Start with `learner.py`, then `rollout.py` and `mmd.py`.

The learners import PyTorch only when one is made, so that they can be listed without it.
"""
