"""Times PyTorch replaying a CUDA graph. It speaks the protocol of harness.h.

Arguments after the common four: eager|compile PARAMETERS ACTIVATION WIDTH...
"""

import itertools
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

import numpy as np
import torch
from turns import take_turns

BURST = 10  # as in harness.c
ACTIVATIONS = {"relu": torch.nn.ReLU, "elu": torch.nn.ELU, "silu": torch.nn.SiLU}


def load_network(path: str, activation: str, widths: list[int]) -> Any:
    modules = []
    for inputs, units in itertools.pairwise(widths):
        modules += [torch.nn.Linear(inputs, units), ACTIVATIONS[activation]()]
    network = torch.nn.Sequential(*modules[:-1]).eval().requires_grad_(False)
    values = torch.from_numpy(np.fromfile(path, np.float32))
    parameters = list(network.parameters())
    pieces = values.split([parameter.numel() for parameter in parameters])
    for parameter, piece in zip(parameters, pieces, strict=True):
        parameter.copy_(piece.view_as(parameter))
    return network.cuda()


def capture(step: Callable[[], Any]) -> tuple[Any, Any]:
    """The graph of one step, and the tensor that holds its result."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # compiles, tunes and allocates, none of which can be captured
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    return graph, result


def serve(graph: Any, calls: int, answers: TextIO) -> None:
    take_turns(graph.replay, torch.cuda.current_stream().synchronize, calls, answers)


def main() -> None:
    # Whatever the compiler prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    input_prefix, output_prefix, rows, place, mode, parameters, activation = sys.argv[1:8]
    widths = [int(width) for width in sys.argv[8:]]
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    precision = os.environ["BENCH_PRECISION"]
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
    dtype = torch.float16 if precision == "f16" else torch.float32
    network = load_network(parameters, activation, widths).to(dtype)
    if mode == "compile":
        # Our own capture spares it the copy of the input that its built-in graphs make.
        network = torch.compile(
            network, mode="max-autotune-no-cudagraphs", fullgraph=True, dynamic=False
        )
    values = np.fromfile(input_prefix + "0", os.environ["BENCH_TENSORS"])
    x = torch.from_numpy(values).view(int(rows), -1)
    device_x = x.cuda()
    if place == "device":
        graph, y = capture(lambda: network(device_x))
    else:
        pinned_x, pinned_y = x.pin_memory(), torch.empty(int(rows), widths[-1]).pin_memory()

        def round_trip() -> Any:
            device_x.copy_(pinned_x, non_blocking=True)
            return pinned_y.copy_(network(device_x.to(dtype)), non_blocking=True)

        graph, y = capture(round_trip)
    y.fill_(float("nan"))  # so that the check sees what a replay wrote
    torch.cuda.synchronize()
    serve(graph, BURST if place == "device" else 1, answers)
    y.cpu().numpy().tofile(output_prefix + "0")
    os._exit(0)  # closing the compiler's worker pool takes seconds


if __name__ == "__main__":
    main()
