version: 1
name: caption
inputs:
  image: {shape: [32], reshape: [2, 4, 4]}
  words: {shape: [3], type: int64}
weights: saved.safetensors
layers:
- {name: conv, type: transpose, from: [image], perm: [1, 2, 0]}
- {name: conv.conv2d, type: conv2d, kernel_size: [3], padding: [1], layout: channels_last, out_channels: 3, activation: relu}
- {name: max_pool2d_2, type: max_pool2d, kernel_size: [2], layout: channels_last, activation: {type: transpose, perm: [2, 0, 1]}}
- {name: seen, type: flatten}
- {name: table, type: embedding, from: [words]}
- {name: qkv, type: dense, units: 12, bias: false, activation: {type: elu, alpha: 0.5}}
- {name: attention_6, type: attention, heads: 2, causal: true}
- {name: norm, type: layer_norm, strategy: layered}
- {name: said, type: flatten}
- {name: concat_9, type: concat, from: [seen, said]}
- {name: last, type: dense, units: 3, weight_order: inputs_units}
- {name: classes, type: softmax}
outputs:
  scores: classes
labels: [true to it, false to it, neither]
