"""Classifies a picture with ResNet-18: gets it from Hugging Face, exports it, and runs nninfer.

Needs `pip install timm onnxscript`, and nninfer on the PATH.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", type=Path)
parser.add_argument("--folder", type=Path, default=Path("resnet18"), help="where the files go")
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)
model, image, output = (arguments.folder / name for name in ("model.onnx", "image.npy", "out.npy"))

network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
x = prepare(ImageOps.exif_transpose(Image.open(arguments.picture)).convert("RGB"))[None]
np.save(image, x.numpy())
if not model.exists():
    torch.onnx.export(network, (x,), model, verbose=False)

subprocess.run(["nninfer", model, image, "-o", output], check=True)

best = torch.from_numpy(np.load(output))[0].softmax(0).topk(5)
classes = timm.data.ImageNetInfo()
for probability, index in zip(best.values, best.indices, strict=True):
    print(f"{probability:6.1%}  {classes.index_to_description(int(index))}")
