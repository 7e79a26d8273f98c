"""What other workspaces load. docs/writing-a-layer.md describes it."""

load("//layers:all.bzl", _LAYERS = "ALL_LAYERS")
load(
    "//tools/bazel:rules.bzl",
    "here",
    _layer = "nninfer_layer",
    _library = "nninfer_library",
    _program = "nninfer_program",
)

ALL_LAYERS = [here(layer) for layer in _LAYERS]
nninfer_layer = _layer
nninfer_library = _library
nninfer_program = _program
