load("//:defs.bzl", "ALL_LAYERS", "nninfer_program")

nninfer_program(
    name = "nninfer",
    layers = ALL_LAYERS,
    visibility = ["//visibility:public"],
)

exports_files(["dev.d/boundaries.sh"])
