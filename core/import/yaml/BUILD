load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "yaml",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["model_file.h"],
    ),
    hdrs = ["model_file.h"],
    visibility = ["//core/import:__pkg__"],
    deps = [
        "//core/import:shared",
        "//core/import/weights",
        "//core/model",
        "@nninfer_jansson//:lib",
        "@nninfer_yaml//:lib",
    ],
    # Only the application may call some of its public functions.
    alwayslink = True,
)
