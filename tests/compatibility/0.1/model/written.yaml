version: 1
name: caption
inputs:
  image: {shape: [32], reshape: [2, 4, 4]}
  words: {shape: [3], type: int64}
weights: written.safetensors
constants:
  half: 0.5
layers:
  - {name: conv, type: conv2d, from: image, out_channels: 3, kernel_size: 3, padding: 1, activation: relu}
  - {type: max_pool2d, kernel_size: 2}
  - {name: seen, type: flatten}
  - {name: table, type: embedding, from: words}
  - {name: qkv, type: dense, units: 12, bias: false, activation: {type: elu, alpha: 0.5}}
  - {type: attention, heads: 2, causal: true}
  - {name: norm, type: layer_norm, strategy: layered}
  - {name: said, type: flatten}
  - {type: concat, from: [seen, said]}
  - {type: mul, b: half}
  - {name: last, type: dense, units: 3, weight: last.npy, weight_order: inputs_units, bias: [0.25, 0, -1]}
  - {name: classes, type: softmax}
outputs:
  scores: classes
labels: [true to it, false to it, neither]
