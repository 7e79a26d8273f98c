#!/bin/bash
# The check that `tools/dev lint` makes of the library's boundaries refuses what it should, and no more.
set -eu
boundaries=$PWD/tools/dev.d/boundaries.sh
cd "$TEST_TMPDIR"
mkdir -p core/{os,opencl,plan} layers/dense tools

while read -r verdict file line; do
    echo "$line" >"$file"
    "$boundaries" "$file" && found=passes || found=fails
    if [ "$found" != "$verdict" ]; then
        echo "$file $found with: $line"
        exit 1
    fi
done <<'END'
fails core/plan/a.c #include <pthread.h>
fails core/plan/a.h #include <sys/stat.h>
fails core/plan/a.c #include <CL/cl.h>
fails core/opencl/a.c #include <unistd.h>
fails layers/dense/a.c #include <unistd.h>
fails core/plan/a.c const char *home = getenv("HOME");
fails core/plan/a.c char path[PATH_MAX];
fails core/plan/a.c return clFinish(queue);
fails core/os/a.c return clFinish(queue);
passes core/plan/a.c #include <stdlib.h>
passes core/plan/a.c fail("clFinish() failed"); /* as getenv() would */
passes core/os/a.c #include <pthread.h>
passes core/opencl/a.c return clFinish(queue);
passes tools/a.c #include <unistd.h>
END
