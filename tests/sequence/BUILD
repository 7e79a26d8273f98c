load("//tests/support:defs.bzl", "nninfer_test")

[nninfer_test(
    name = name + "_test",
    cache = False,
    tags = ["threads"] if name == "lengths" else [],
    deps = [
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
) for name in [
    "attention",
    "eviction",
    "lengths",
]]
