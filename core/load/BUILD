load("//tools/bazel:rules.bzl", "c_library")

SHARED_HEADERS = [
    "names.h",
    "path.h",
]

# What the ONNX loader needs too.
c_library(
    name = "shared",
    srcs = ["names.c"],
    hdrs = SHARED_HEADERS,
    visibility = ["//core/load/onnx:__pkg__"],
    deps = [
        "//core/base",
        "@nninfer_jansson//:lib",
    ],
)

c_library(
    name = "load",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["names.c"] + SHARED_HEADERS,
    ),
    visibility = ["//core:__pkg__"],
    deps = [
        ":shared",
        "//core/bytes",
        "//core/model",
        "//core/load/onnx",
        "@nninfer_jansson//:lib",
        "@nninfer_yaml//:lib",
    ],
    # Sessions call in here, from a library that may come later on the link line.
    alwayslink = True,
)
