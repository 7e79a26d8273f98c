load("//tests/support:defs.bzl", "nninfer_test")

nninfer_test(
    name = "random_test",
    size = "large",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    cache = False,
    deps = ["//core/api"],
)
