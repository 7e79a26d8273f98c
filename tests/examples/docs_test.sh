#!/bin/bash
# The reference and the guide agree with the headers. tests/package ties those to the exports.
source tests/package/support.sh

root=$PWD
headers=("$root"/core/include/nninfer/*.h)

words() { grep -ohE "$1" "${@:2}" | LC_ALL=C sort -u; }

assert_none_missing() {
    [ -s "$1" ] || fail "found no $1"
    assert_equal "$(LC_ALL=C comm -23 "$1" "$2")" ""
}

the_reference_names_every_exported_function() {
    cat "${headers[@]}" | tr '\n' ' ' | grep -oE 'NNINFER_API [^(;#]*\(' >declarations
    words '\bnninfer_\w+\($' declarations | tr -d '(' | LC_ALL=C sort >functions
    words '\bnninfer_\w+' "$root/docs/api.md" >named
    assert_none_missing functions named
}

the_reference_names_every_option() {
    for options in nninfer_options nninfer_model_options; do
        sed -n "/^typedef struct $options {/,/^}/s/^    [^/ ][^;]*[ *]\(\w*\);.*/\1/p" "${headers[@]}" |
            grep -vx size | LC_ALL=C sort >fields
        sed -n "/^| \`$options\` |/,/^$/p" "$root/docs/api.md" | cut -d '|' -f 2 | words '\w+' - >named
        assert_none_missing fields named
    done
}

the_docs_name_nothing_that_is_not_there() {
    words '\b(nninfer|NNINFER)_\w+' "$root"/docs/{api,embedding}.md >named
    words '\w+' "${headers[@]}" >known
    assert_none_missing named known
}

the_guides_code_compiles() {
    # shellcheck disable=SC2016
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$root/docs/embedding.md" >guide.c
    gcc -std=c99 -Wall -Wextra -pedantic-errors -Werror -I"$root/core/include" -c guide.c
    assert_contains "$(nm guide.o)" "U nninfer_submit"
}

run_cases the_reference_names_every_exported_function the_reference_names_every_option \
    the_docs_name_nothing_that_is_not_there the_guides_code_compiles
