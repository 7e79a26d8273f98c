load("//tests/support:defs.bzl", "nninfer_test")

nninfer_test(name = "functions_test")

nninfer_test(
    name = "half_input_test",
    cache = False,
)

nninfer_test(
    name = "operators_test",
    cache = False,
    deps = ["//tests/onnx:writer"],
)

nninfer_test(
    name = "rewrites_test",
    cache = False,
    deps = ["//tests/onnx:writer"],
)

nninfer_test(
    name = "names_test",
    cache = False,
    deps = ["//tests/onnx:writer"],
)

nninfer_test(
    name = "arithmetic_test",
    cache = False,
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "spatial_test",
    cache = False,
    deps = ["//tests/onnx:writer"],
)

[nninfer_test(
    name = name + "_test",
    cache = False,
    deps = ["//tests/session:fixtures"],
) for name in [
    "group_limit",
    "indices",
    "nan",
]]

nninfer_test(
    name = "outputs_test",
    cache = False,
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)
