"""Convolutional PyTorch networks of the kinds that people export, and the shape of one sample."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as fn


def unit(inputs: int, outputs: int, size: int, activation: nn.Module, **options: Any) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation)


def head(channels: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 5))


def residual(m: Any, x: Tensor) -> Any:
    x = fn.max_pool2d(m[0](x), 3, 2, 1)
    x = (m[1](x) + x).relu()
    return m[4]((m[2](x) + m[3](x)).relu())


def squeeze_excite(m: Any, x: Tensor) -> Any:
    x = m[0](x)
    gate = m[2](m[1](x.mean((2, 3), keepdim=True)).relu())
    return m[3](x * fn.hardsigmoid(gate))


def branches(m: Any, x: Tensor) -> tuple[Tensor, ...]:
    x = m[0](x)
    pooled = fn.avg_pool2d(x, 3, 1, 1, count_include_pad=False)
    joined = torch.cat([m[1](x), pooled, m[2](x)], 1)
    return fn.max_pool2d(joined, 2, ceil_mode=True), m[3](fn.avg_pool2d(joined, 4).flatten(1))


def causal(m: Any, x: Tensor) -> Any:
    x = m[0](x)
    x = x + m[1](fn.pad(x, (4, 0))).tanh() * m[2](fn.pad(x, (8, 0))).sigmoid()
    return fn.avg_pool1d(fn.max_pool1d(x, 2), 3, 2).amax(2)


def channels_last(m: Any, x: Tensor) -> Any:
    """Takes and gives [height, width, channels], and pads as TensorFlow's `same` does."""
    x = m[0](fn.pad(x, (0, 0, 0, 1, 0, 1)).permute(0, 3, 1, 2)).relu()
    mixed = m[2](m[1](x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    return fn.max_pool2d(x + mixed, 2).permute(0, 2, 3, 1)


Parts = tuple[Callable[..., Any], list[nn.Module]]

MODELS: dict[str, tuple[tuple[int, ...], Callable[[], Parts]]] = {
    "cnn-residual": (
        (3, 21, 18),
        lambda: (
            residual,
            [
                unit(3, 16, 7, nn.ReLU(), stride=2),
                unit(16, 16, 3, nn.Identity()),
                unit(16, 32, 3, nn.Identity(), stride=2, groups=2),
                unit(16, 32, 1, nn.Identity(), stride=2),
                head(32),
            ],
        ),
    ),
    "cnn-squeeze-excite": (
        (3, 12, 12),
        lambda: (
            squeeze_excite,
            [
                nn.Sequential(unit(3, 12, 1, nn.ReLU6()), unit(12, 12, 5, nn.SiLU(), groups=12)),
                nn.Conv2d(12, 4, 1),
                nn.Conv2d(4, 12, 1),
                head(12),
            ],
        ),
    ),
    "cnn-branches": (
        (1, 9, 11),
        lambda: (
            branches,
            [
                nn.Sequential(nn.Conv2d(1, 6, 4, padding="same"), nn.PReLU(6), nn.BatchNorm2d(6)),
                nn.Conv2d(6, 12, (1, 3), padding=(0, 2), dilation=(1, 2), groups=6),
                nn.Conv2d(6, 3, 3, padding=1, padding_mode="reflect"),
                nn.Linear(21 * 4, 5),
            ],
        ),
    ),
    "cnn-causal": (
        (2, 40),
        lambda: (
            causal,
            [nn.Conv1d(2, 8, 5, 2), nn.Conv1d(8, 8, 3, dilation=2), nn.Conv1d(8, 8, 3, dilation=4)],
        ),
    ),
    "cnn-channels-last": (
        (16, 14, 3),
        lambda: (
            channels_last,
            [
                nn.Conv2d(3, 8, 3, 2),
                nn.Conv2d(8, 8, 7, padding=3, groups=8),
                nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 24), nn.GELU(), nn.Linear(24, 8)),
            ],
        ),
    ),
}
