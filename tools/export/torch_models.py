"""PyTorch networks of the kinds that people export, with seeded random weights."""

from collections.abc import Callable
from typing import Any

import image_models
import torch
from torch import Tensor, nn
from torch.nn import functional as fn

Data = tuple[Tensor, ...]
WIDTH = 12


class Network(nn.Module):
    """Layers, and a function of them and the inputs."""

    def __init__(self, function: Callable[..., Any], *layers: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.layers = nn.ModuleList(layers)

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.layers, *inputs)


def mlp(*activations: nn.Module, inputs: int = WIDTH, outputs: int = 5) -> nn.Module:
    layers: list[nn.Module] = []
    for activation in activations:
        layers += [nn.Linear(inputs, 20), activation]
        inputs = 20
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def chain(*layers: nn.Module) -> Network:
    return Network(lambda m, x: m[0](x), nn.Sequential(*layers))


def dueling(m: Any, x: Tensor, action: Tensor) -> Data:
    advantage = m[0](x)
    q = m[1](x) + advantage - advantage.mean(1, keepdim=True)
    return q, q.argmax(1), q.max(1).values, q.gather(1, action[:, :1]).squeeze(1)


def gaussian_policy(m: Any, x: Tensor) -> Data:
    mean, log_std = m[0](((x - 0.3) / 1.7).clamp(-2, 2)).chunk(2, -1)
    log_std = log_std.clamp(-5.0, 0.1)
    log_prob = (-0.5 * (mean / log_std.exp()) ** 2 - log_std - fn.softplus(-2 * mean)).sum(-1)
    return 2 * mean.tanh(), log_prob, torch.ones_like(mean) * 0.5, m[1](x).squeeze(-1)


def masked_policy(m: Any, x: Tensor) -> Data:
    logits = m[0](x).masked_fill(x[:, :5] < -1, -1e9)
    return logits - logits.logsumexp(-1, keepdim=True), logits.softmax(-1), logits.argmin(-1)


def distributional(m: Any, x: Tensor) -> Tensor:
    atoms = m[0](x).view(x.size(0), 3, 7).softmax(2)
    return (atoms * torch.linspace(-10, 10, 7)).sum(2)


def radiance_field(m: Any, x: Tensor) -> Data:
    angles = (x[:, :3, None] * 2.0 ** torch.arange(4)).flatten(1)
    encoded = torch.cat([x[:, :3], angles.sin(), angles.cos()], -1)
    out = m[1](torch.cat([m[0](encoded), encoded, fn.normalize(x[..., 3:6], dim=-1)], -1))
    return out[:, :3].sigmoid(), fn.relu(out[:, 3])


def gated_block(m: Any, x: Tensor) -> Any:
    h = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
    x = x + m[2](fn.silu(m[0](h)) * m[1](h))
    return fn.glu(m[3](x))


def mixer(m: Any, x: Tensor) -> Any:
    patches = x.reshape(-1, 4, 3)
    patches = patches + m[1](m[0](patches).transpose(1, 2)).transpose(1, 2)
    return m[2](patches.reshape(-1, 3)).reshape(x.shape[0], 4, -1).mean(1)


def experts(m: Any, x: Tensor) -> Any:
    opinions = torch.stack([m[1](x), m[2](x), m[3](x)], 1)
    return torch.bmm(m[0](x).softmax(1).unsqueeze(1), opinions)[:, 0]


def factorisation(m: Any, x: Tensor, ids: Tensor) -> Data:
    vectors = m[0](ids + torch.tensor([0, 5, 10]))
    pairs = 0.5 * (vectors.sum(1) ** 2 - (vectors**2).sum(1)).sum(1, keepdim=True)
    hot = fn.one_hot(ids[:, 1], 5).float()
    score = (pairs + m[1](torch.cat([x, vectors.flatten(1), hot], 1))).sigmoid()
    return score, score > 0.5


def towers(m: Any, x: Tensor) -> Data:
    a, b = m[0](x[:, ::2]), m[1](x[:, 1::2].flip(1))
    return fn.cosine_similarity(a, b), (a - b).norm(dim=1), torch.minimum(a, b).abs().amax(1)


def deep_set(m: Any, x: Tensor) -> Any:
    items = x.view(-1, 4, 3)
    context = x[:, None, :2].expand(-1, 4, -1)
    h = m[0](torch.cat([items, context, x[:, None, 2:4].repeat(1, 4, 1)], 2))
    return torch.cat([h.max(1).values, h.std(1), h.prod(1)], 1)


def history(m: Any, x: Tensor) -> Data:
    state = torch.zeros(x.size(0), 5)
    for step in x.split(4, 1):
        state = torch.tanh(m[0](torch.cat([step, state], 1)))
    return state, torch.where(state > 0, state, 0.1 * state)[:, [4, 0, 2]], x[:, -1]


def batch_statistics(m: Any, x: Tensor) -> Any:
    """Its rows depend on each other, unless it is exported for one row."""
    return m[0](x - x.mean(0, keepdim=True))


MODELS: dict[str, Callable[[], Network]] = {
    "classifier": lambda: chain(
        nn.Unflatten(1, (3, 4)), nn.Flatten(), mlp(nn.ReLU(), nn.Dropout()), nn.LogSoftmax(1)
    ),
    "activations": lambda: chain(
        mlp(nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.LeakyReLU(0.2), nn.PReLU(20))
    ),
    "more-activations": lambda: chain(
        mlp(nn.ELU(), nn.SELU(), nn.CELU(), nn.Hardswish(), nn.ReLU6(), nn.Softsign()),
        mlp(nn.Hardsigmoid(), nn.Softplus(2), nn.LogSigmoid(), nn.Tanhshrink(), inputs=5),
    ),
    "norms": lambda: chain(
        nn.BatchNorm1d(WIDTH), mlp(nn.LayerNorm(20), nn.BatchNorm1d(20), nn.ReLU())
    ),
    "weight-norm": lambda: chain(
        nn.utils.parametrizations.weight_norm(nn.Linear(WIDTH, 9, bias=False)), nn.Softplus()
    ),
    "dueling": lambda: Network(dueling, mlp(nn.ReLU()), mlp(nn.ReLU(), outputs=1)),
    "gaussian-policy": lambda: Network(
        gaussian_policy, mlp(nn.ELU(), outputs=6), mlp(nn.Tanh(), outputs=1)
    ),
    "masked-policy": lambda: Network(masked_policy, mlp(nn.Tanh())),
    "distributional": lambda: Network(distributional, mlp(nn.ReLU(), outputs=21)),
    "radiance-field": lambda: Network(
        radiance_field, mlp(nn.ReLU(), inputs=27), mlp(nn.ReLU(), inputs=35, outputs=4)
    ),
    "gated-block": lambda: Network(
        gated_block, nn.Linear(12, 30), nn.Linear(12, 30), nn.Linear(30, 12), nn.Linear(12, 8)
    ),
    "mixer": lambda: Network(
        mixer, nn.LayerNorm(3), mlp(nn.GELU(), inputs=4, outputs=4), mlp(nn.GELU(), inputs=3)
    ),
    "experts": lambda: Network(experts, nn.Linear(WIDTH, 3), *(mlp(nn.ReLU()) for _ in range(3))),
    "factorisation": lambda: Network(
        factorisation, nn.Embedding(15, 4), mlp(nn.ReLU(), inputs=29, outputs=1)
    ),
    "towers": lambda: Network(towers, mlp(nn.ReLU(), inputs=6), mlp(nn.ReLU(), inputs=6)),
    "deep-set": lambda: Network(deep_set, mlp(nn.ReLU(), inputs=7)),
    "history": lambda: Network(history, nn.Linear(9, 5)),
    "batch-statistics": lambda: Network(batch_statistics, mlp(nn.ReLU())),
}

NAMES = [*MODELS, *image_models.MODELS]


def build(name: str, rows: int) -> tuple[Network, Data]:
    """The network, ready for inference, and inputs for it."""
    shape: tuple[int, ...] = (WIDTH,)
    if name in image_models.MODELS:
        shape, make_parts = image_models.MODELS[name]
        function, layers = make_parts()
        network = Network(function, *layers)
    else:
        network = MODELS[name]()
    data: Data = (2 * torch.randn(rows, *shape),)
    if network.function in (dueling, factorisation):
        data += (torch.randint(5, (rows, 3)),)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        network(*data)  # gives batch norms their statistics
    return network.eval(), data
