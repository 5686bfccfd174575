"""Samplers weigh the members of a pool.

Each is a `Sampler` whose fields are its options. Its docstring's first line is what
`selfplay list` shows.
"""

from selfplay.registry import Registry

SAMPLERS = Registry(
    "sampler",
    "selfplay.league.samplers",
    latest="by_age:Latest",
    uniform="by_age:Uniform",
    hard="by_score:Hard",
    even="by_score:Even",
    nash="nash:Nash",
)
