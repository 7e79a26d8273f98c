# Classifies a 28 x 28 image of clothing; the input is its pixels / 255. train.py made the weights
# from Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
# input.bin holds the first eight of its test images.
version: 1
name: fashion-mnist
input: 784
weights: mlp.safetensors
layers:
  - {name: fc1, type: dense, units: 128, activation: relu}
  - {name: fc2, type: dense, units: 10, activation: softmax}
labels: [T-shirt, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
