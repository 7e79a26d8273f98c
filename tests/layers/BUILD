load("//layers:all.bzl", "ALL_LAYERS")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:registry.bzl", "registry")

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
    name = "cpu_paths_test",
    cache = False,
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "types_test",
    cache = False,
    deps = [
        "//layers/gemm",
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

genrule(
    name = "centre",
    srcs = ["//:docs/writing-a-layer.md"],
    outs = ["centre.c"],
    cmd = "sed -n '/^#include <nninfer.layer.h>$$/,/centre_layers/p' $< > $@",
)

nninfer_test(
    name = "outputs_test",
    srcs = [
        "centre.c",
        "outputs_test.c",
    ],
    cache = False,
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "phases_test",
    data = ["//:docs/writing-a-layer.md"],
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

FAMILIES = {layer.replace(":", "/").split("/")[-1]: layer for layer in ALL_LAYERS}

# What a library of that family alone would register.
[registry(
    name = "only_" + family,
    out = "only_%s.c" % family,
    layers = [FAMILIES[family]],
) for family in FAMILIES]

nninfer_test(
    name = "families_test",
    data = ["only_%s.c" % family for family in FAMILIES],
    linkopts = ["-Wl,--wrap=nninfer_add_node"],
    local_defines = ["FAMILIES=" + ",".join(FAMILIES.keys())],
    deps = [
        "//tests/fuzz:seeds",
        "//tests/onnx:writer",
    ],
)
