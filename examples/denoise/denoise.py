"""Removes noise from speech in a WAV file, a frame at a time, with the denoiser GTCRN.

Needs the package nninfer. The model is stream/onnx_models/gtcrn_simple.onnx in the repository
github.com/Xiaobin-Rong/gtcrn.
"""

import argparse
import wave

import numpy as np

import nninfer

RATE, FRAME, HOP = 16000, 512, 256

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="gtcrn_simple.onnx")
parser.add_argument("noisy", help="a WAV file of 16-bit samples at 16 kHz")
parser.add_argument("clean", help="the WAV file to write")
arguments = parser.parse_args()

with wave.open(arguments.noisy) as file:
    if file.getsampwidth() != 2 or file.getframerate() != RATE:
        parser.error("the sound must have 16-bit samples at 16 kHz")
    frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    samples = frames.reshape(-1, file.getnchannels()).mean(1) / 32768

nninfer.set_up_pocl()
model = nninfer.Model(arguments.model, state={"*_cache": "*_cache_out"})
window = np.sqrt(np.hanning(FRAME + 1)[:-1])  # twice over, its overlapping halves add up to 1
noisy = np.pad(samples, (HOP, FRAME))
clean = np.zeros_like(noisy)
for at in range(0, len(noisy) - FRAME + 1, HOP):
    spectrum = np.fft.rfft(noisy[at : at + FRAME] * window).astype(np.complex64)
    result = model(spectrum.view(np.float32).reshape(1, -1, 1, 2))
    clean[at : at + FRAME] += np.fft.irfft(result.reshape(-1).view(np.complex64)) * window

with wave.open(arguments.clean, "wb") as written:
    written.setparams((1, 2, RATE, 0, "NONE", ""))
    sound = np.clip(clean[HOP : HOP + len(samples)] * 32768, -32768, 32767)
    written.writeframes(sound.astype("<i2").tobytes())
