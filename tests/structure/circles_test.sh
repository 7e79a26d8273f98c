#!/bin/bash
# No files of the library or the program call one another in a circle. The arguments are the objects.
set -eu
circles=$PWD/tests/structure/circles.sh

mapfile -t objects < <(printf '%s\n' "$@" | grep -E '^(core|layers|tools/cli)/')
"$circles" "${objects[@]}"

# The negative control: a chain passes, and the same chain closed does not.
cd "$TEST_TMPDIR"
mkdir core
echo 'int b(void); int a(void) { return b(); }' | cc -x c -c -o core/a.o -
echo 'int c(void); int b(void) { return c(); }' | cc -x c -c -o core/b.o -
echo 'int c(void) { return 0; }' | cc -x c -c -o core/c.o -
"$circles" core/*.o
echo 'int a(void); int c(void) { return a(); }' | cc -x c -c -o core/c.o -
if "$circles" core/*.o >report; then
    echo "A circle went unnoticed."
    exit 1
fi
grep 'core/c.c uses a of core/a.c' report
