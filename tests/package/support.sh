#!/bin/bash
# What the shell tests share. A script defines its cases as functions, and ends with run_cases.
set -euo pipefail

scratch=$(mktemp -d "${TEST_TMPDIR:-${TMPDIR:-/tmp}}/nninfer-XXXXXX")
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
export NNINFER_CACHE_DIR=$scratch/cache POCL_CACHE_DIR=${POCL_CACHE_DIR:-$scratch/pocl}

fail() {
    echo "$*" >&2
    exit 1
}

assert_equal() { [ "$1" = "$2" ] || fail "got '$1', not '$2'"; }
assert_contains() { [[ $1 == *"$2"* ]] || fail "found no '$2' in: $1"; }
assert_lacks() { [[ $1 != *"$2"* ]] || fail "found '$2' in: $1"; }

# assert_fails MESSAGE COMMAND...
assert_fails() {
    local output
    if output=$("${@:2}" 2>&1); then fail "this should have failed: ${*:2}"; fi
    assert_contains "$output" "$1"
}

# code_block FILE TITLE prints the Markdown code block whose first line is the comment "# TITLE".
code_block() {
    sed -n "/^# $2\$/,/^\`\`\`/p" "$1" | sed '$d' | grep '' || fail "$1 has no block '$2'"
}

# The same, into the file TITLE.
save_block() { code_block "$@" >"$2"; }

# Runs each function in an empty folder, and reports as Check does. CK_RUN_CASE chooses one.
run_cases() {
    local name checks=0 failures=0 status
    for name; do
        [ "${CK_RUN_CASE:-$name}" = "$name" ] || continue
        mkdir "$scratch/$name"
        # Within an `if` or an `||`, a case would go on after a command that failed.
        set +e
        (
            set -e
            cd "$scratch/$name"
            "$name"
        ) >"$scratch/log" 2>&1
        status=$?
        set -e
        checks=$((checks + 1))
        [ $status != 0 ] || continue
        failures=$((failures + 1))
        echo "$name failed:"
        cat "$scratch/log"
    done
    echo "$((100 - 100 * failures / checks))%: Checks: $checks, Failures: $failures, Errors: 0"
    [ $failures = 0 ]
}
