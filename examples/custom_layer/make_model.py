"""Writes model.onnx, which uses both custom operators. Needs the onnx package."""

from pathlib import Path

import onnx

MODEL = """
<ir_version: 8, opset_import: ["" : 17, "com.example" : 1]>
custom (float[batch, 2] x) => (float[batch, 2] y)
<float[2, 4] weight = {1, 0, 1, -1, 0, 1, -1, 1}>
{
    sums = MatMul(x, weight)
    largest = com.example.Maxout(sums)
    y = com.example.Snake<frequency = 2.0>(largest)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), Path(__file__).with_name("model.onnx"))
