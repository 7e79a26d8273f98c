load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:rules.bzl", "c_library")

genrule(
    name = "generate_schema",
    srcs = ["schema.proto"],
    outs = [
        "schema.pb-c.c",
        "schema.pb-c.h",
    ],
    cmd = "protoc-c --proto_path=$$(dirname $<) --c_out=$(RULEDIR) $<",
)

cc_library(
    name = "schema",
    srcs = ["schema.pb-c.c"],
    hdrs = ["schema.pb-c.h"],
    copts = ["-fvisibility=hidden"],
    linkstatic = True,
    visibility = ["//tests:__subpackages__"],
    deps = ["@nninfer_protobuf_c//:lib"],
)

c_library(
    name = "onnx",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["load.h"],
    ),
    hdrs = ["load.h"],
    visibility = ["//core:__subpackages__"],
    deps = [
        ":schema",
        "//core/model",
        "//core/import:shared",
        "//core/import/weights",
    ],
    # Plugins call in here, from libraries that may come later on the link line.
    alwayslink = True,
)
