load("//tests/support:defs.bzl", "nninfer_test")

nninfer_test(
    name = "fashion_mnist_test",
    data = ["//models"],
    deps = [
        "@nninfer_jansson//:lib",
        "@nninfer_zlib//:lib",
    ],
)
