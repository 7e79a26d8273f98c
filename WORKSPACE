workspace(name = "nninfer")

# Debian's Bazel would download these rule sets. The stand-ins forward to the native rules, so
# that the build needs no network.
local_repository(name = "rules_cc", path = "tools/bazel/offline/rules_cc")

local_repository(name = "rules_java", path = "tools/bazel/offline/rules_java")

local_repository(name = "rules_shell", path = "tools/bazel/offline/rules_shell")

local_repository(name = "remote_coverage_tools", path = "tools/bazel/offline/remote_coverage_tools")

load("//tools/bazel:system_libraries.bzl", "nninfer_system_libraries")

nninfer_system_libraries()
