load("//tests/support:defs.bzl", "nninfer_test")
load("//tools/bazel:rules.bzl", "c_library")

WRAPPED = [
    "aligned_alloc",
    "calloc",
    "clBuildProgram",
    "clCreateBuffer",
    "clCreateCommandQueue",
    "clCreateContext",
    "clCreateKernel",
    "clCreateProgramWithBinary",
    "clCreateProgramWithSource",
    "clEnqueueBarrierWithWaitList",
    "clEnqueueCopyBufferRect",
    "clEnqueueFillBuffer",
    "clEnqueueMapBuffer",
    "clEnqueueMarkerWithWaitList",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clEnqueueUnmapMemObject",
    "clEnqueueWriteBuffer",
    "clFinish",
    "clFlush",
    "clGetCommandQueueInfo",
    "clGetDeviceIDs",
    "clGetDeviceInfo",
    "clGetEventInfo",
    "clGetEventProfilingInfo",
    "clGetExtensionFunctionAddressForPlatform",
    "clGetKernelWorkGroupInfo",
    "clGetMemObjectInfo",
    "clGetPlatformIDs",
    "clGetPlatformInfo",
    "clGetProgramBuildInfo",
    "clGetProgramInfo",
    "clReleaseCommandQueue",
    "clReleaseContext",
    "clReleaseEvent",
    "clReleaseKernel",
    "clReleaseMemObject",
    "clReleaseProgram",
    "clRetainCommandQueue",
    "clRetainContext",
    "clRetainEvent",
    "clRetainMemObject",
    "clRetainProgram",
    "clSetEventCallback",
    "clSetKernelArg",
    "clSetMemObjectDestructorCallback",
    "clWaitForEvents",
    "close",
    "closedir",
    "free",
    "fstat",
    "fsync",
    "malloc",
    "mkdir",
    "nanosleep",
    "open",
    "opendir",
    "pthread_create",
    "pthread_join",
    "pthread_mutex_lock",
    "realloc",
    "rename",
    "strdup",
    "write",
]

c_library(
    name = "layer",
    testonly = True,
    srcs = ["layer.c"] + glob(["wrap*"]),
    hdrs = ["layer.h"],
    linkopts = ["-Wl,--wrap=" + function for function in WRAPPED] + [
        "-l:libjansson.a",
        "-l:libprotobuf-c.a",
        "-l:libyaml.a",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//core:plugin_api",
        "//tests/support:linked_opencl",
    ],
    alwayslink = True,
)

c_library(
    name = "sweep",
    testonly = True,
    srcs = ["sweep.c"],
    hdrs = ["sweep.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":layer",
        "//core/base",
        "//tests/support",
    ],
)

nninfer_test(
    name = "models_test",
    data = ["//tests/onnx:model_with_side_file"],
    deps = [
        ":sweep",
        "//tests/load:fixtures",
        "//tests/onnx:writer",
        "@nninfer_jansson//:lib",
    ],
)

nninfer_test(
    name = "sessions_test",
    deps = [
        ":sweep",
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "commands_test",
    deps = [
        ":layer",
        "//tests/onnx:writer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "self_tests_test",
    deps = [
        ":layer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "steady_state_test",
    deps = [
        ":layer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "threads_test",
    tags = ["threads"],
    deps = [
        ":layer",
        "//tests/session:fixtures",
    ],
)

nninfer_test(
    name = "program_test",
    deps = ["//tests/cli:program"],
)
