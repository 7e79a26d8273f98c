# The family in which release 0.1 had cumsum.
alias(
    name = "scan",
    actual = "//layers/reduce",
    visibility = ["//visibility:public"],
)
