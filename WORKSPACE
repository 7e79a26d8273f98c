workspace(name = "nninfer")

load("//tools/bazel:offline.bzl", "nninfer_offline_rules")
load("//tools/bazel:system_libraries.bzl", "nninfer_system_libraries")

nninfer_offline_rules()

nninfer_system_libraries()
