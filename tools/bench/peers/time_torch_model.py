"""Times a network of networks.py in PyTorch on a GPU, in true float32, from host to host.

It speaks the protocol of harness.h. Arguments after the common four: eager|graph NAME
"""

import os
import sys
from types import SimpleNamespace
from typing import Any

import networks
import torch
from time_torch import capture, serve


def main() -> None:
    _, output_prefix, _, _, mode, name = sys.argv[1:]
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    network, inputs = networks.build(name)
    network.cuda()
    pairs = [(x.cuda(), x.pin_memory()) for x in inputs]
    pinned_y = network(*(x for x, _ in pairs)).cpu().pin_memory()

    def round_trip() -> Any:
        y = network(*(x.copy_(pinned, non_blocking=True) for x, pinned in pairs))
        return pinned_y.copy_(y, non_blocking=True)

    with torch.inference_mode():
        runner = capture(round_trip)[0] if mode == "graph" else SimpleNamespace(replay=round_trip)
        pinned_y.fill_(float("nan"))  # so that the check sees what a timed call wrote
        serve(runner, 1, sys.stdout)
    pinned_y.numpy().tofile(output_prefix + "0")
    os._exit(0)  # PyTorch's own ending takes seconds


if __name__ == "__main__":
    main()
