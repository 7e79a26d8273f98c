"""Fourier transforms, windows and the mel scale."""

import numpy as np
from graph import Unsuitable, generates
from specification import evaluator_is_right, rule
from values import F32, I64


def signal(g, *shape):
    if g.reached is not None:
        raise Unsuitable
    return g.input(g.array(shape, F32, ("normal",)))


@generates("DFT")
def dft(g, operator):
    """Lengths above 512 are split, unless they are prime."""
    inverse, onesided = g.pick(None, 0, 1), g.pick(None, 0, 1)
    shape = [g.between(1, 3) for _ in range(g.between(2, 3))]
    axis = g.between(1, len(shape) - 1)
    shape[axis] = g.pick(2, 3, 8, 15, 64, 400, 521, 600, 1024, 1042)
    x = signal(g, *shape, 1 + bool(inverse) if onesided else g.between(1, 2))
    length = g.pick(None, None, shape[axis] + g.between(-1, 9))
    axis = g.pick(axis, axis - x.rank)
    return g.add(operator, x, dft_length=length, axis=axis, inverse=inverse, onesided=onesided)


@generates("STFT")
def stft(g, operator):
    length, step, onesided = g.pick(1, 4, 15, 64, 640), g.pick(1, 3, 16, 70), g.pick(None, 0, 1)
    samples = length + g.between(0, 6 * step)
    x = signal(g, g.between(1, 3), samples, g.between(1, 2) if onesided == 0 else 1)
    window = g.operand(g.array((length,), F32, ("positive",))) if g.chance(0.7) else None
    length = g.pick(None, length) if window else length
    return g.add(
        operator, x, frame_step=step, window=window, frame_length=length, onesided=onesided
    )


@generates("BlackmanWindow", "HammingWindow", "HannWindow")
def window(g, operator):
    y = g.add(operator, g.constant(g.pick(2, 7, 16, 400), I64), periodic=g.pick(None, 0, 1))
    return g.add("Add", y, 1.0)  # an end of a window is 0 only up to rounding


@generates("MelWeightMatrix")
def mel(g, operator):
    counts = g.pick(1, 8, 40), g.pick(16, 255, 512), g.pick(16000, 22050)
    edges = g.pick(0.0, 20.0, 300.0), g.pick(4000.0, 7600.0)
    return g.add(operator, *(g.constant(n, I64) for n in counts), *edges)


evaluator_is_right("DFT", "a transform is NumPy's")


@rule("STFT", "each frame is windowed and transformed")
def frames(call):
    x, step, window, length = (call.input(i) for i in range(4))
    length = len(window) if length is None else length
    x = x[..., 0] + (1j * x[..., 1] if x.shape[2] == 2 else 0)
    x = np.lib.stride_tricks.sliding_window_view(x, int(length), 1)[:, ::step]
    y = np.fft.fft(x if window is None else x * window)
    y = y[..., : length // 2 + 1] if call.get("onesided", 1) else y
    return [np.stack([y.real, y.imag], -1)]
