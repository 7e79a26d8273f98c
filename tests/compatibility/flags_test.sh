#!/bin/bash
# The program still has every command, option and variable of each release.
source tests/package/support.sh

root=$PWD

released_names_are_still_listed() {
    "$root/tools/nninfer" --help | grep -E '^  (-|nninfer |NNINFER_)' | sed 's/\(.\)  .*/\1/' |
        tr -s ' ,' '\n' >names
    assert_equal "$(grep -hvxFf names "$root"/tests/compatibility/*/flags.txt 2>&1)" ""
}

run_cases released_names_are_still_listed
