"""Exports a decoder from Hugging Face as an ONNX file that takes and gives its cache.

Needs `pip install torch transformers onnx onnxscript`.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache


class Step(torch.nn.Module):
    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.decoder(
            ids, attention_mask=mask, position_ids=positions, past_key_values=cache
        )
        layers = result.past_key_values.layers
        return result.logits, *(part for layer in layers for part in (layer.keys, layer.values))


def export(decoder: Any, path: Path) -> None:
    config = decoder.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
    parts = [f"{i}.{part}" for i in range(config.num_hidden_layers) for part in ("key", "value")]
    ids, positions = torch.ones(2, 3, dtype=torch.int64), torch.arange(5, 8).repeat(2, 1)
    past = [torch.zeros(2, heads, 5, size) for _ in parts]
    free = torch.export.Dim.DYNAMIC
    lines = {0: free, 1: free}
    torch.onnx.export(
        Step(decoder).eval(),
        (ids, torch.ones(2, 8, dtype=torch.int64), positions, *past),
        path,
        input_names=["input_ids", "attention_mask", "position_ids", *(f"past.{p}" for p in parts)],
        output_names=["logits", *(f"present.{part}" for part in parts)],
        dynamic_shapes=(lines, lines, lines, tuple({0: free, 2: free} for _ in parts)),
        verbose=False,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for model.onnx and the tokenizer")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    AutoTokenizer.from_pretrained(arguments.model).save_pretrained(arguments.folder)
    decoder = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    export(decoder, arguments.folder / "model.onnx")
