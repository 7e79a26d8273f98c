#!/bin/sh
# Prints a C header that holds the OpenCL file $1: dir/name.cl becomes the string name_cl.
# A literal, not an array, so that the linker keeps one copy however many files include it.
set -eu
cat <<END
#ifndef NNINFER_LONG_LITERAL
#ifdef __GNUC__
#define NNINFER_LONG_LITERAL __extension__ /* C11 promises only 4,095 characters */
#else
#define NNINFER_LONG_LITERAL
#endif
#endif
#define $(basename "$1" .cl)_cl (NNINFER_LONG_LITERAL \\
END
{ printf '#line 1 "%s"\n' "$1"; cat "$1"; } | od -An -v -tx1 | sed 's/  *\(..\)/\\x\1/g; s/.*/"&" \\/'
echo ")"
