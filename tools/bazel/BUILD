package(default_visibility = ["//visibility:public"])

exports_files(["embed.sh"])

# Set in this repository's .bazelrc, so that a consumer's newer compiler cannot break its build.
config_setting(
    name = "warnings_are_errors",
    define_values = {"nninfer_warnings": "error"},
)
