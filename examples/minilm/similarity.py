"""Ranks sentences by how near they are to the first, with all-MiniLM-L6-v2 from Hugging Face.

Needs `pip install huggingface_hub 'tokenizers<1' numpy`, and nninfer on the PATH.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentences", nargs="+")
sentences = parser.parse_args().sentences

model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
encoded = tokenizer.encode_batch(sentences)  # padded to 128 tokens
length = max(sum(sentence.attention_mask) for sentence in encoded)  # the model takes any
inputs = {
    "input_ids": np.array([sentence.ids[:length] for sentence in encoded]),
    "attention_mask": np.array([sentence.attention_mask[:length] for sentence in encoded]),
    "token_type_ids": np.array([sentence.type_ids[:length] for sentence in encoded]),
}

with tempfile.TemporaryDirectory() as folder:
    for name, array in inputs.items():
        np.save(Path(folder, name), array)
    bindings = [f"{name}={name}.npy" for name in inputs]
    subprocess.run(["nninfer", model, *bindings, "-o", "tokens.npy"], cwd=folder, check=True)
    tokens = np.load(Path(folder, "tokens.npy"))

vectors = (tokens * inputs["attention_mask"][..., None]).sum(1)
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
for nearness, sentence in sorted(zip(vectors @ vectors[0], sentences, strict=True), reverse=True):
    print(f"{nearness:6.3f}  {sentence}")
