"""The system libraries, for MODULE.bazel. Bazel 4 cannot load this file."""

load(":system_libraries.bzl", "nninfer_system_libraries")

def _declare(_ctx):
    nninfer_system_libraries()

system_libraries = module_extension(implementation = _declare)
