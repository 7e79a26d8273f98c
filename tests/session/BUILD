load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

c_library(
    name = "fixtures",
    testonly = True,
    srcs = ["fixtures.c"],
    hdrs = [
        "children.h",
        "fixtures.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//core/api",
        "//tests/support",
        "@nninfer_jansson//:lib",
    ],
)

[nninfer_test(
    name = name + "_test",
    deps = [":fixtures"],
) for name in [
    "arguments",
    "binding",
    "concurrency",
    "plan",
    "profile",
    "progress",
    "tune",
    "verify",
]]

[nninfer_test(
    name = name + "_test",
    tags = ["threads"],
    deps = [":fixtures"],
) for name in [
    "devices",
    "submit",
]]

nninfer_test(
    name = "cache_test",
    deps = [
        ":fixtures",
        "//tests/faults:layer",
    ],
)

nninfer_test(
    name = "chain_test",
    linkopts = ["-Wl,--wrap=clEnqueueNDRangeKernel"],
    deps = [
        ":fixtures",
        ":plain_matrix",
    ],
)

nninfer_test(
    name = "convolution_test",
    cache = False,
    deps = [
        ":fixtures",
        "//layers/gemm",
    ],
)

nninfer_test(
    name = "gemm_test",
    cache = False,
    deps = [
        ":fixtures",
        "//layers/gemm",
    ],
)

c_library(
    name = "plain_matrix",
    testonly = True,
    hdrs = ["rounded.h"],
    kernels = [
        "plain_matrix.cl",
        "plain_signals.cl",
        "plain_warpgroup.cl",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [":fixtures"],
)

[nninfer_test(
    name = name + "_test",
    cache = False,
    deps = [
        ":fixtures",
        ":plain_matrix",
        "//layers/gemm",
    ],
) for name in [
    "precision",
    "prologue",
]]

nninfer_test(
    name = "strategies_test",
    size = "large",
    cache = False,
    deps = [":fixtures"],
)

# Few systems have this locale compiled. Its source is in Debian's package `locales`.
genrule(
    name = "german_numbers",
    testonly = True,
    outs = ["locales/de_DE.UTF-8/LC_NUMERIC"],
    cmd = "localedef -i de_DE -f UTF-8 $(@D)",
    visibility = ["//tests:__subpackages__"],
)

nninfer_test(
    name = "locale_test",
    data = [":german_numbers"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "host_test",
    linkopts = ["-Wl,--wrap=clGetDeviceInfo"],
    # A sanitizer keeps signals of its own, and its runtime stands between them and the driver.
    tags = ["no_sanitizer"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "in_place_test",
    linkopts = ["-Wl,--wrap=clCreateBuffer,--wrap=clReleaseMemObject"],
    deps = [
        ":fixtures",
        "//tests/onnx:writer",
    ],
)

nninfer_test(
    name = "staging_test",
    linkopts = ["-Wl,--wrap=clEnqueueReadBuffer,--wrap=clEnqueueWriteBuffer"],
    tags = ["threads"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "ptx_test",
    linkopts = ["-Wl,--wrap=clCreateProgramWithBinary,--wrap=clGetProgramInfo"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "interop_test",
    linkopts = ["-Wl,--wrap=clSetKernelArg"],
    deps = [":fixtures"],
)

nninfer_test(
    name = "old_driver_test",
    linkopts = ["-Wl,--wrap=clGetDeviceInfo,--wrap=clGetPlatformInfo"],
)

nninfer_test(
    name = "small_device_test",
    cache = False,
    deps = [
        ":fixtures",
        "//tests/onnx:writer",
    ],
)

nninfer_test(
    name = "odd_devices_test",
    linkopts = ["-Wl,--wrap=clCreateProgramWithSource,--wrap=clGetDeviceIDs,--wrap=clGetDeviceInfo"],
    deps = [
        ":fixtures",
        "//layers/gemm",
    ],
)

nninfer_test(
    name = "other_gpus_test",
    cache = False,
    deps = [
        ":fixtures",
        "//tools/gpus:described",
    ],
)

nninfer_test(
    name = "refusal_test",
    linkopts = ["-Wl,--wrap=clCreateContext,--wrap=clCreateProgramWithSource,--wrap=clEnqueueNDRangeKernel"],
    deps = [":fixtures"],
)
