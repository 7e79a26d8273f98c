#!/bin/sh
# Prints what the shared library $1 exports, each with its version, as exports.txt has it.
set -eu
nm --dynamic --defined-only --format=posix "$1" | awk '$2 != "A" { print $1 }' | LC_ALL=C sort
