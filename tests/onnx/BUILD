load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "COPTS", "c_library")

cc_binary(
    name = "run_cases",
    srcs = ["run_cases.c"],
    copts = COPTS,
    deps = [
        # do not sort: the commands call the library, so they are linked first
        "//tools/cli:commands",
        "//:nninfer",
        "//tests/support:spare_context",
    ],
)

c_library(
    name = "writer",
    testonly = True,
    srcs = ["writer.c"],
    hdrs = ["writer.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:nninfer",
        "//core/api",
        "//core/import/onnx:schema",
        "//tests/support",
    ],
)

[
    nninfer_test(
        name = name,
        cache = False,
        deps = [
            ":writer",
            "//core/model",
        ],
    )
    for name in [
        "blocks_test",
        "data_sizes_test",
        "file_test",
        "operators_test",
        "random_test",
        "rows_test",
        "specification_test",
    ]
]

nninfer_test(
    name = "limits_test",
    tags = ["no_sanitizer"],
    deps = [":writer"],
)

nninfer_test(
    name = "spelling_test",
    deps = [
        ":writer",
        "//core/plan",
    ],
)

nninfer_test(
    name = "table_test",
    data = ["//:docs/onnx.md"],
)

sh_test(
    name = "cases_test",
    srcs = ["cases_test.sh"],
    args = ["$(location :run_cases)"],
    data = [":run_cases"] + glob(["cases/**"]),
)

filegroup(
    name = "model_with_side_file",
    srcs = glob(["cases/torch-dynamo-gated-block/model.onnx*"]),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "exported_models",
    srcs = glob(["cases/*/model.onnx"]),
    visibility = ["//tests/fuzz:__pkg__"],
)

nninfer_test(
    name = "loops_test",
    cache = False,
    deps = [
        ":writer",
        "//tests/session:fixtures",
    ],
)
