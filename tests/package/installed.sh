#!/bin/bash
# For a Bazel test whose arguments are the files to install: installs them in $prefix.
source tests/package/support.sh

root=$PWD
files=("$@")
install_in() { (cd "$root" && tools/package/install.sh "${files[@]}" -- "$@"); }

prefix=$scratch/prefix
install_in "$prefix"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
