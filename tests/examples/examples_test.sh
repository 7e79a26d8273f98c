#!/bin/bash
# The C examples give the right answers, and the README shows the first as it is.
source tests/package/support.sh

root=$PWD
example() { (cd "$root" && "examples/$1" 2>&1); }

the_minimal_program_computes_exclusive_or() { assert_equal "$(example minimal)" 1; }

the_readme_shows_it_whole_in_under_25_lines() {
    assert_contains "$(cat "$root/README.md")" $'```c\n'"$(cat "$root/examples/minimal.c")"$'\n```'
    [ "$(wc -l <"$root/examples/minimal.c")" -lt 25 ] || fail "it is too long"
}

the_control_loop_reaches_its_target() {
    assert_equal "$(example control_loop | tail -n 1)" "position 1.000"
}

the_model_scores_what_the_applications_kernel_made() {
    assert_equal "$(example opencl_interop)" "0 1 1 0"
}

run_cases the_minimal_program_computes_exclusive_or the_readme_shows_it_whole_in_under_25_lines \
    the_control_loop_reaches_its_target the_model_scores_what_the_applications_kernel_made
