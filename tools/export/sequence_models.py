"""Transformers of the kinds that people export, with an open length and seeded random weights."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as fn
from torch_models import Data, Network

WORDS, POSITIONS, WIDTH, HEADS = 40, 45, 32, 4


def linears(*widths: int) -> list[nn.Module]:
    return [nn.Linear(WIDTH, width) for width in widths]


def tables() -> list[nn.Module]:
    return [nn.Embedding(WORDS, WIDTH), nn.Embedding(POSITIONS, WIDTH)]


def embed(m: Any, ids: Tensor) -> Any:
    return m[0](ids) + m[1](torch.arange(ids.shape[1]))


def split(x: Tensor, size: int = WIDTH // HEADS) -> Tensor:
    return x.view(x.shape[0], x.shape[1], -1, size).transpose(1, 2)


def join(x: Tensor) -> Tensor:
    return x.transpose(1, 2).reshape(x.shape[0], x.shape[2], -1)


def bert(m: Any, ids: Tensor, mask: Tensor) -> Data:
    """Scaled dot-product attention with a padding mask, and a masked mean."""
    x = embed(m, ids)
    q, k, v = (split(project(x)) for project in m[2:5])
    seen = mask[:, None, None, :].expand(-1, 1, ids.shape[1], -1) > 0
    x = m[5](x + join(fn.scaled_dot_product_attention(q, k, v, seen)))
    weights = mask[..., None].float()
    return x, (x * weights).sum(1) / weights.sum(1), x[:, 0]


def gpt(m: Any, ids: Tensor, mask: Tensor) -> Data:
    """One projection, a causal mask by masked_fill, and the last token."""
    x = embed(m, ids)
    q, k, v = map(split, m[2](x).split(WIDTH, 2))
    hidden = torch.ones(ids.shape[1], ids.shape[1]).tril() == 0
    scores = (q @ k.transpose(2, 3) / math.sqrt(k.shape[3])).masked_fill(hidden, -1e9)
    x = x + join(scores.softmax(-1) @ v)
    return m[3](x)[:, -1], x.argmax(-1)


def rotate(x: Tensor) -> Tensor:
    angles = torch.arange(x.shape[2])[:, None] * 0.1 ** torch.arange(4)
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def llama(m: Any, ids: Tensor, mask: Tensor) -> Any:
    """Rotary positions, and two heads of keys for four of queries."""
    x = m[0](ids)
    q, k, v = (split(project(x)) for project in m[1:4])
    k, v = (y[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2) for y in (rotate(k), v))
    return join(fn.scaled_dot_product_attention(rotate(q), k, v, is_causal=True))


def encoder(m: Any, ids: Tensor, mask: Tensor) -> Data:
    """PyTorch's own layer, with no mask, after a class token."""
    x = m[2](torch.cat([m[1].weight[:1].expand(ids.shape[0], 1, -1), m[0](ids)], 1))
    return x.mean(1), x[:, 1:].amax(1)


def pooled(m: Any, ids: Tensor, mask: Tensor) -> Data:
    """Attention whose weights are an output, so that it stays two products and a softmax."""
    x = embed(m, ids)
    weights = (m[2](x) @ x.transpose(1, 2)).softmax(-1)
    return weights @ x, weights


def reversed_order(m: Any, ids: Tensor, mask: Tensor) -> Any:
    """No padding suits this."""
    return embed(m, ids).flip(1)


MODELS: dict[str, Callable[[], Network]] = {
    "bert": lambda: Network(bert, *tables(), *linears(32, 32, 32), nn.LayerNorm(WIDTH)),
    "gpt": lambda: Network(gpt, *tables(), *linears(96, WORDS)),
    "llama": lambda: Network(llama, tables()[0], *linears(32, 16, 16)),
    "encoder": lambda: Network(
        encoder, *tables(), nn.TransformerEncoderLayer(WIDTH, HEADS, 48, batch_first=True)
    ),
    "pooled": lambda: Network(pooled, *tables(), *linears(32)),
    "reversed": lambda: Network(reversed_order, *tables()),
}


def inputs(rows: int, length: int) -> Data:
    kept = torch.randint(1, length + 1, (rows, 1))
    return torch.randint(WORDS, (rows, length)), (torch.arange(length) < kept).long()
