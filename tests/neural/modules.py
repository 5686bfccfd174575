"""Users' networks, sound and faulty."""

import math

import torch
from torch import nn


def dropping(shape, width=8):
    layers = nn.Flatten(), nn.Linear(math.prod(shape), width), nn.LayerNorm(width), nn.Dropout(0.2)
    return nn.Sequential(*layers)


def unflattened(shape):
    return nn.Identity()


def squeezing(shape):
    module = nn.Flatten()
    module.register_forward_hook(lambda _, __, features: features.squeeze())
    return module


def too_narrow(shape):
    return nn.Linear(1000, 4)


def no_module(shape):
    return len


def convolving(shape, channels_last):
    module = nn.Sequential(nn.Identity(), nn.Conv2d(shape[0], 4, 2), nn.Flatten())
    return module.to(memory_format=torch.channels_last) if channels_last else module
