"""The built-in families of layer types."""

ALL_LAYERS = [
]
