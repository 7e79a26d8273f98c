#!/bin/bash
# Applications that build against an installation, with the commands of the manual.
source tests/package/installed.sh

xor=$prefix/share/nninfer/models/xor.yaml
manual=$prefix/share/doc/nninfer

assert_runs_xor() { assert_equal "$("$1" "$xor")" "0 1 1 0"; }

pkg_config_links_the_shared_library() {
    cp "$root/tests/package/app.c" .
    code_block "$manual/installing.md" "The shared library" | sh -e
    assert_contains "$(readelf --dynamic app)" libnninfer.so.0
    LD_LIBRARY_PATH=$prefix/lib assert_runs_xor ./app
}

pkg_config_links_the_archive() {
    { echo '#define CLASH' && cat "$root/tests/package/app.c"; } >app.c
    code_block "$manual/installing.md" "The static archive" | sh -e
    assert_lacks "$(readelf --dynamic app)" libnninfer
    assert_runs_xor ./app
}

pkg_config_static_serves_where_there_is_only_the_archive() {
    install_in "$PWD/only"
    rm only/lib/libnninfer.so*
    # shellcheck disable=SC2046
    cc "$root/tests/package/app.c" -o app \
        $(PKG_CONFIG_PATH=only/lib/pkgconfig pkg-config --static --cflags --libs nninfer)
    assert_runs_xor ./app
}

cmake_links_both_from_a_prefix_that_has_moved() {
    LIBDIR=lib/$(cc -print-multiarch) install_in "$PWD/old"
    mv old "new place"
    cp "$root/tests/package/app.c" .
    save_block "$manual/installing.md" CMakeLists.txt
    echo 'add_executable(static app.c)
          target_link_libraries(static nninfer::static)' >>CMakeLists.txt
    cmake -B build -DCMAKE_PREFIX_PATH="$PWD/new place"
    cmake --build build
    assert_runs_xor build/app
    assert_lacks "$(readelf --dynamic build/static)" libnninfer
    assert_runs_xor build/static

    sed -i 's/nninfer 0.2 /nninfer 99 /' CMakeLists.txt
    assert_fails 'requested version "99"' cmake -B build
}

# For x = [1, 2], maxout gives [2, 1], and each becomes x + sin(2x)^2 / 2.
custom_answer="2.2864 1.4134"

an_outside_layer_builds_by_hand() {
    cp -L "$root"/examples/custom_layer/* .
    code_block "$manual/writing-a-layer.md" "With pkg-config" | sh -e
    assert_equal "$(LD_LIBRARY_PATH=$prefix/lib ./app model.onnx)" "$custom_answer"
}

an_outside_layer_builds_with_cmake_and_its_mistake_is_found() {
    cp -L "$root"/examples/custom_layer/* .
    cmake -B build -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build build
    assert_equal "$(build/app model.onnx)" "$custom_answer"

    # //examples/custom_layer:check shows that the right kernel passes.
    sed -i 's/a > b/a < b/' maxout.cl
    cmake --build build
    assert_fails "maxout gives" ctest --test-dir build --output-on-failure
}

run_cases pkg_config_links_the_shared_library pkg_config_links_the_archive \
    pkg_config_static_serves_where_there_is_only_the_archive \
    cmake_links_both_from_a_prefix_that_has_moved an_outside_layer_builds_by_hand \
    an_outside_layer_builds_with_cmake_and_its_mistake_is_found
