#!/bin/bash
# Where an installation goes, and its manual page and completion.
source tests/package/installed.sh

PATH=$prefix/bin:$PATH

destdir_stages_and_leaves_no_trace() {
    DESTDIR=$PWD/stage LIBDIR=/opt/nn/lib64 install_in /opt/nn/
    assert_equal "$(echo stage/* stage/opt/nn/*)" \
        "stage/opt stage/opt/nn/bin stage/opt/nn/include stage/opt/nn/lib64 stage/opt/nn/share"
    assert_equal "$(PKG_CONFIG_PATH=stage/opt/nn/lib64/pkgconfig pkg-config --libs nninfer | xargs)" \
        "-L/opt/nn/lib64 -lnninfer"
    assert_equal "$(grep -rl "$PWD" stage)$(find stage -xtype l -o -lname '/*')" ""
}

a_relative_prefix_may_hold_any_character() {
    BUILD_WORKING_DIRECTORY=$PWD install_in "R&D's #1"
    assert_equal "$(PKG_CONFIG_PATH="R&D's #1/lib/pkgconfig" pkg-config --cflags nninfer | xargs)" \
        "-I$PWD/R&D's #1/include"
}

installing_again_replaces_files_and_sets_modes() {
    (umask 077 && install_in "$PWD/again")
    echo damaged >again/bin/nninfer
    install_in "$PWD/again"
    assert_equal "$(again/bin/nninfer --version)" "nninfer $(pkg-config --modversion nninfer)"
    assert_equal "$(find again ! -perm -o+r)" ""
}

bad_usage_is_refused() {
    assert_fails Usage install_in
    assert_fails Usage install_in ""
    assert_fails Usage install_in --prefix="$PWD/x"
    LIBDIR=$PWD/elsewhere assert_fails "within the prefix" install_in "$PWD/x"
    touch file
    assert_fails "cannot write to $PWD/file/x" install_in "$PWD/file/x"
}

every_option_of_the_help_is_described() {
    options=$(nninfer --help | sed -n 's/^  \(-., \)\?--\([a-z-]*\).*/\2/p')
    assert_contains "$options" decimal-mark
    for option in $options; do
        assert_contains "$(sed 's/\\-/-/g; s/\\&//g' "$prefix/share/man/man1/nninfer.1")" "--$option\\fR"
        assert_contains "$(cat "$prefix/share/zsh/site-functions/_nninfer")" "--$option"
        assert_contains "$(cat "$prefix/share/fish/vendor_completions.d/nninfer.fish")" "-l $option "
    done
}

# What bash offers for the last of these words.
offers() {
    COMP_WORDS=(nninfer "$@") COMP_CWORD=$# COMPREPLY=()
    _nninfer nninfer "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
    echo "${COMPREPLY[*]}"
}

bash_completes_commands_options_and_values() {
    # shellcheck disable=SC2317 # The real one works only while a user is completing.
    compopt() { [ "$2" != default ] || echo -n FILES; }
    # shellcheck source=/dev/null
    source "$prefix/share/bash-completion/completions/nninfer"
    touch bert.onnx
    assert_equal "$(offers be)" "bert.onnx bench"
    assert_equal "$(offers bench --on)" "--only --on-device"
    assert_equal "$(offers bert.onnx --on)" --only
    assert_equal "$(offers explain --strategy f)" fused
    assert_equal "$(offers explain --strategy = l)" layered
    assert_equal "$(offers layers leaky)" leaky_relu
    assert_equal "$(offers bench --runs '')" ""
    assert_equal "$(offers bert.onnx -o '')" FILES
    assert_equal "$(offers explain '')" FILES
}

run_cases destdir_stages_and_leaves_no_trace a_relative_prefix_may_hold_any_character \
    installing_again_replaces_files_and_sets_modes bad_usage_is_refused \
    every_option_of_the_help_is_described bash_completes_commands_options_and_values
