load("//tests/support:defs.bzl", "nninfer_test")

nninfer_test(
    name = "registry_test",
    size = "large",
    deps = ["//core/conformance"],
)

nninfer_test(name = "harness_test")
