version: 2
inputs:
  x: {features: [left, right]}
  total: 2
metadata: {unit: metres}
layers:
  - {type: cast, x: gains.npy, to: float32}
  - {name: scaled, type: mul, b: x}
  - {name: sum, type: add, from: [total, scaled]}
  - times: 5
    states:
      y: {first: sum, next: twice}
    layers:
      - {name: twice, type: mul, b: 2}
    gives: {grown: y}
state: {total: sum}
outputs: [grown]
