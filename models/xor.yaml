# Exclusive or, with its weights inline: relu(a + b) - 2 relu(a + b - 1).
name: xor
input: 2
layers:
  - {name: hidden, type: dense, units: 2, weight: [[1, 1], [1, 1]], bias: [0, -1], activation: relu}
  - {name: out, type: dense, units: 1, weight: [[1, -2]], bias: false}
