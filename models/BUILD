filegroup(
    name = "models",
    srcs = glob([
        "*.bin",
        "*.csv",
        "*.safetensors",
        "*.yaml",
    ]),
    visibility = ["//visibility:public"],
)
