"""Writes the cases of a decoder's token, in float32 and with 4-bit weights.

`tools/bench/run onnx FOLDER/*/model.onnx` then times them.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

PAST = 256


def write_case(model: onnx.ModelProto, folder: Path, tolerance: float) -> None:
    """The cache is that of a random prompt, so that attention sees values of the usual sizes."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    ids = np.random.default_rng(0).integers(100, 1000, (1, PAST + 1))
    inputs = {"input_ids": ids, "position_ids": np.arange(PAST + 1)[None]}
    states = [port for port in session.get_inputs() if port.name.startswith("past.")]
    prompt = {name: x[:, :PAST] for name, x in inputs.items()}
    prompt |= {p.name: np.zeros((1, p.shape[1], 0, p.shape[3]), np.float32) for p in states}
    cache = session.run(None, prompt | {"attention_mask": np.ones((1, PAST), np.int64)})[1:]
    token = {name: x[:, PAST:] for name, x in inputs.items()}
    token |= {port.name: x for port, x in zip(states, cache, strict=True)}
    for name, x in (token | {"attention_mask": np.ones_like(ids)}).items():
        np.save(folder / f"input_{name}.npy", x)
    (folder / "state.txt").write_text("past.*=present.*\n")
    (folder / "tolerance.txt").write_text(f"{tolerance}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="from examples/chat/export.py")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write_case(onnx.load(arguments.model), arguments.folder / "decoder_f32", 1e-4)
    # The products may round their inputs to int8, as in the 4-bit files that people publish.
    quantizer = MatMulNBitsQuantizer(
        str(arguments.model), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    write_case(quantizer.model.model, arguments.folder / "decoder_q4", 0.1)
