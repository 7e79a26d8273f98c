"""Prints the times at which someone speaks in a WAV file, by the voice detector Silero VAD.

Needs the package nninfer. The model is src/silero_vad/data/silero_vad.onnx in the repository
github.com/snakers4/silero-vad.
"""

import argparse
import wave

import numpy as np

import nninfer

RATE, CHUNK, CONTEXT = 16000, 512, 64  # the model takes each chunk after the end of the last
STARTS, ENDS, PAUSE = 0.5, 0.35, 0.2  # chances of speech; the seconds of silence that end it

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="silero_vad.onnx")
parser.add_argument("sound", help="a WAV file of 16-bit samples")
arguments = parser.parse_args()

with wave.open(arguments.sound) as file:
    if file.getsampwidth() != 2 or file.getnframes() == 0:
        parser.error("the sound must have 16-bit samples")
    frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    samples = frames.reshape(-1, file.getnchannels()).mean(1) / 32768
    length = len(samples) * RATE // file.getframerate()
samples = np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)  # at the model's rate
samples = np.pad(samples, (CONTEXT, -length % CHUNK)).astype(np.float32)

nninfer.set_up_pocl()
model = nninfer.Model(arguments.model, state={"state": "stateN"})
speaking = False
spans: list[list[float]] = []
for at in range(0, length, CHUNK):
    chunk = samples[None, at : at + CONTEXT + CHUNK]
    speaking = model(chunk, RATE).item() >= (ENDS if speaking else STARTS)
    start, end = at / RATE, min(at + CHUNK, length) / RATE
    if speaking and spans and start - spans[-1][1] < PAUSE:
        spans[-1][1] = end
    elif speaking:
        spans.append([start, end])

for start, end in spans:
    print(f"{start:.2f} to {end:.2f} s")
