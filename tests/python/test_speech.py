"""examples/silero_vad/speech.py, with a detector of loudness that has the model's ports."""

import runpy
import sys
import wave

import numpy as np

# Its state remembers a loud chunk for one more, so the times show that the example carries it on.
DETECTOR = """
inputs: {input: [1, 576], state: [2, 1, 128], sr: {shape: [], type: int64}}
layers:
  - {name: size, type: abs, from: input}
  - {name: peak, type: reduce_max, axes: [0, 1]}
  - {name: before, type: reduce_max, axes: [0, 1, 2], from: state}
  - {name: output, type: max, from: [peak, before]}
  - {name: stateN, type: expand, shape: [2, 1, 128], from: peak}
outputs: [output, stateN]
"""


def test_it_prints_when_there_is_speech(root, tmp_path, monkeypatch, capsys):
    times = np.arange(3 * 48000) / 48000
    loud = [(0.5, 0.7), (0.8, 1.0), (2.0, 2.5)]  # the first pause is too short to count
    tone = np.sin(2 * np.pi * 400 * times) * sum((a <= times) & (times < b) for a, b in loud)
    with wave.open(str(tmp_path / "sound.wav"), "w") as file:
        file.setparams((2, 2, 48000, 0, "NONE", ""))
        file.writeframes((tone * 30000).astype("<i2").repeat(2).tobytes())
    (tmp_path / "model.yaml").write_text(DETECTOR)
    paths = [str(tmp_path / name) for name in ("model.yaml", "sound.wav")]
    monkeypatch.setattr(sys, "argv", ["speech.py", *paths])
    runpy.run_path(str(root / "examples/silero_vad/speech.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == ["0.48 to 1.06 s", "1.98 to 2.56 s"]
