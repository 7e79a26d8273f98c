"""Published architectures in PyTorch, with seeded random weights so that nothing is downloaded.

As a program, `networks.py NAME FOLDER` writes one's model.onnx, inputs and right answers.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Example = tuple[nn.Module, tuple[Tensor, ...]]


def conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    norm = nn.BatchNorm2d(outputs)
    nn.init.uniform_(norm.weight, 0.5, 1)
    nn.init.uniform_(norm.bias, -0.1, 0.1)
    return nn.Sequential(conv, norm)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            conv_norm(inputs, outputs, 3, stride), nn.ReLU(True), conv_norm(outputs, outputs, 3, 1)
        )
        self.shortcut = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet18() -> Example:
    layers = [conv_norm(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512)):
        layers += [ResidualBlock(inputs, outputs), ResidualBlock(outputs, outputs)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    return nn.Sequential(*layers, *head), (torch.randn(1, 3, 224, 224),)


class EncoderBlock(nn.Module):
    """As in BERT: the norms come after the sums."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)

    def forward(self, x: Tensor, bias: Tensor) -> Any:
        rows, length, width = x.shape
        q, k, v = (
            project(x).view(rows, length, self.heads, -1).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, bias)
        x = self.first_norm(x + self.out(mixed.transpose(1, 2).reshape(rows, length, width)))
        return self.second_norm(x + self.down(nn.functional.gelu(self.up(x))))


class Encoder(nn.Module):
    def __init__(self, words: int, positions: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.words, self.kinds = nn.Embedding(words, width), nn.Embedding(2, width)
        self.positions = nn.Embedding(positions, width)
        self.norm = nn.LayerNorm(width, 1e-12)
        self.blocks = nn.ModuleList(EncoderBlock(width, heads) for _ in range(depth))

    def forward(self, ids: Tensor, mask: Tensor, kinds: Tensor) -> Any:
        x = self.norm(self.words(ids) + self.kinds(kinds) + self.positions.weight[: ids.shape[1]])
        bias = (1 - mask[:, None, None, :].to(x.dtype)) * torch.finfo(torch.float32).min
        for block in self.blocks:
            x = block(x, bias)
        return x


def minilm() -> Example:
    """The shape of all-MiniLM-L6-v2, on one sentence of 128 tokens."""
    ids = torch.randint(30522, (1, 128))
    return Encoder(30522, 512, 384, 12, 6), (ids, torch.ones_like(ids), torch.zeros_like(ids))


# Each has one output. List a new one in whole_models.py too.
NETWORKS: dict[str, Callable[[], Example]] = {"resnet18": resnet18, "minilm": minilm}


def build(name: str) -> Example:
    torch.manual_seed(0)
    network, inputs = NETWORKS[name]()
    return network.eval().requires_grad_(False), inputs


def write(name: str, folder: Path) -> None:
    network, inputs = build(name)
    warnings.simplefilter("ignore")
    torch.onnx.export(network, inputs, folder / "model.onnx", dynamo=False, opset_version=17)
    for index, x in enumerate(inputs):
        x.numpy().tofile(folder / f"input{index}")
        np.array(x.shape, np.int64).tofile(folder / f"input{index}.shape")
    precise = [x.double() if x.is_floating_point() else x for x in inputs]
    network.double()(*precise).numpy().tofile(folder / "expected")


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
