input: 2
layers:
  - {type: dense, units: 3, weight: [[1, 0], [0, 1], [1, -1]], bias: [0, 0.5, 0], activation: snake}
  - {type: dense, units: 2, weight: [[1, 1, 0], [0, 1, -1]], bias: false}
  - {type: snake, frequency: 2}
