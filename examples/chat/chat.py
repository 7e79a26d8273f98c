"""Answers a question with a decoder that export.py has written, a token at a time.

Needs the package nninfer, and `pip install transformers jinja2` for the tokenizer.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nninfer


def generate(model: nninfer.Model, prompt: list[int], most: int) -> Iterator[int]:
    """The prompt takes one call. After it the model sees only its own last token."""
    ids, past = prompt, 0
    model.reset_state()
    for _ in range(most):
        total = past + len(ids)
        scores = model(np.array([ids]), np.ones((1, total), np.int64), np.arange(past, total)[None])
        ids, past = [int(scores.argmax())], total
        yield ids[0]


def load(path: Path) -> nninfer.Model:
    return nninfer.Model(path, state={"past.*": "present.*"}, last_position="logits")


if __name__ == "__main__":
    from transformers import AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="from export.py")
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=200, help="the most in the answer")
    arguments = parser.parse_args()

    nninfer.set_up_pocl()
    tokenizer = AutoTokenizer.from_pretrained(arguments.folder)
    text = arguments.question
    if tokenizer.chat_template:
        turn = {"role": "user", "content": text}
        text = tokenizer.apply_chat_template([turn], tokenize=False, add_generation_prompt=True)
    model = load(arguments.folder / "model.onnx")
    for token in generate(model, tokenizer.encode(text), arguments.tokens):
        if token == tokenizer.eos_token_id:
            break
        print(tokenizer.decode(token), end="", flush=True)
    print()
