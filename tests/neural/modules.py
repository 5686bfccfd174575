"""Users' networks, sound and faulty. PyTorch is imported only when one is made."""

import math


def dropping(shape, width=8):
    from torch import nn

    layers = nn.Flatten(), nn.Linear(math.prod(shape), width), nn.LayerNorm(width), nn.Dropout(0.2)
    return nn.Sequential(*layers)


def unflattened(shape):
    from torch import nn

    return nn.Identity()


def squeezing(shape):
    from torch import nn

    module = nn.Flatten()
    module.register_forward_hook(lambda _, __, features: features.squeeze())
    return module


def too_narrow(shape):
    from torch import nn

    return nn.Linear(1000, 4)


def no_module(shape):
    return len
