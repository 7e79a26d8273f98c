"""Trains the weights of mlp.yaml on Fashion-MNIST, and writes mlp.safetensors and input.bin.

Fashion-MNIST is the work of Han Xiao, Kashif Rasul and Roland Vollgraf at Zalando Research, under
the MIT licence. Debian packages it as dataset-fashion-mnist.

Usage: python3 train.py [DATA_FOLDER], with numpy and safetensors installed.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Floats = NDArray[np.float32]
Labels = NDArray[np.uint8]
Weights = dict[str, Floats]

EPOCHS, BATCH, RATE, MOMENTUM, SAMPLE_IMAGES = 20, 100, 0.05, 0.9, 8


def read(folder: Path, part: str) -> tuple[Floats, Labels]:
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return (pixels / 255).astype(np.float32), np.frombuffer(labels, np.uint8, offset=8)


def forward(weights: Weights, x: Floats) -> tuple[Floats, Floats]:
    hidden = np.maximum(x @ weights["fc1.weight"].T + weights["fc1.bias"], 0)
    logits = hidden @ weights["fc2.weight"].T + weights["fc2.bias"]
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return hidden, powers / powers.sum(axis=1, keepdims=True)


def gradients(weights: Weights, x: Floats, labels: Labels) -> Weights:
    """Of the mean cross-entropy."""
    hidden, error = forward(weights, x)
    error[np.arange(len(x)), labels] -= 1
    error /= len(x)
    hidden_error = (error @ weights["fc2.weight"]) * (hidden > 0)
    return {
        "fc1.weight": hidden_error.T @ x,
        "fc1.bias": hidden_error.sum(axis=0),
        "fc2.weight": error.T @ hidden,
        "fc2.bias": error.sum(axis=0),
    }


def train(x: Floats, labels: Labels) -> Weights:
    random = np.random.default_rng(0)
    weights: Weights = {}
    for name, units, inputs in [("fc1", 128, 784), ("fc2", 10, 128)]:
        spread = (2 / inputs) ** 0.5
        weights[f"{name}.weight"] = random.normal(0, spread, (units, inputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(units, np.float32)
    velocity = {name: np.zeros_like(value) for name, value in weights.items()}
    for epoch in range(EPOCHS):
        for rows in random.permutation(len(x)).reshape(-1, BATCH):
            for name, gradient in gradients(weights, x[rows], labels[rows]).items():
                velocity[name] = MOMENTUM * velocity[name] + gradient
                weights[name] -= RATE * (1 - epoch / EPOCHS) * velocity[name]
    return weights


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
    weights = train(*read(folder, "train"))
    x, labels = read(folder, "t10k")
    print(f"test accuracy: {np.mean(forward(weights, x)[1].argmax(axis=1) == labels):.2%}")
    here = Path(__file__).parent
    save_file(weights, here / "mlp.safetensors")
    x[:SAMPLE_IMAGES].astype("<f4").tofile(here / "input.bin")


if __name__ == "__main__":
    main()
