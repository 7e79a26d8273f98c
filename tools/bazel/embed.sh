#!/bin/sh
# Prints a C header that holds the OpenCL file $1: dir/name.cl becomes the string name_cl.
# Bytes, not a literal, because C11 limits a literal's length.
set -eu
echo "static const char $(basename "$1" .cl)_cl[] = {"
{ printf '#line 1 "%s"\n' "$1"; cat "$1"; } | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"
echo "0};"
