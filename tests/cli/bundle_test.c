/* nninfer compile, and running from what it writes. */
#include "tests/cli/program.h"
#include "tests/onnx/writer.h"

/* With no cache of either kind, and nothing to link with. */
#define BARE \
    "mkdir -p bare; env -u POCL_KERNEL_CACHE POCL_CACHE_DIR=bare NNINFER_CACHE_DIR= PATH= " \
    "$(command -v nninfer)"

static void assert_same(const char *command, const char *expected) {
    const char *want = output_of(expected);
    ck_assert_str_ne(want, "");
    ck_assert_str_eq(output_of(command), want);
}

static void compile_sample(void) {
    output_of("test -e mlp.nnb || { cp -RL $MODELS private && "
              "nninfer compile $PWD/private/mlp.yaml -o mlp.nnb --batch 8 && rm -r private; }");
}

START_TEST(a_bundle_needs_no_model_cache_or_linker) {
    compile_sample();
    assert_same(BARE " mlp.nnb $MODELS/input.bin --top 2 --no-compile",
                "nninfer $MODELS/mlp.yaml $MODELS/input.bin --top 2");
    ck_assert_str_eq(output_of("ls -A bare"), "");
    ck_assert_str_eq(output_of("grep -c private mlp.nnb || true"), "0\n");
}
END_TEST

START_TEST(a_path_may_be_absolute_and_in_any_encoding) {
    compile_sample();
    output_of("cp -RL $MODELS beside && sed \"s|mlp.safe|$PWD/beside/&|\" beside/mlp.yaml |"
              "iconv -t UTF-16 > beside/wide.yaml &&"
              "nninfer compile $PWD/beside/wide.yaml -o wide.nnb --batch 8 && rm -r beside");
    assert_same("nninfer wide.nnb $MODELS/input.bin", "nninfer mlp.nnb $MODELS/input.bin");
}
END_TEST

static const char *const USES[] = {"mlp.nnb $MODELS/input.bin", "explain mlp.nnb --batch 1000",
                                   "bench mlp.nnb --runs 2"};

START_TEST(any_rows_send_no_compile_event) {
    compile_sample();
    outcome result = shell(test_format(BARE " %s --progress json", USES[_i]));
    ck_assert_msg(result.status == 0 && !strstr(result.err, "compil"), "%s", result.err);
    ASSERT_CONTAINS(result.err, "\"load\"");
}
END_TEST

START_TEST(it_serves_a_program_that_has_not_set_up_pocl) {
    compile_sample();
    ASSERT_CONTAINS(
        output_of("export POCL_DEVICES=pthread; " BARE " mlp.nnb $MODELS/input.bin --top 1"),
        "Ankle boot");
}
END_TEST

START_TEST(on_another_device_it_says_so_and_compiles_unless_forbidden) {
    output_of("POCL_DEVICES=pthread nninfer compile $MODELS/xor.yaml -o xor.nnb");
    const char *command = "POCL_DEVICES=basic NNINFER_CACHE_DIR= nninfer xor.nnb $MODELS/xor.csv";
    assert_refused(test_format("%s --no-compile", command), 1,
                   "compiling is forbidden, and the bundle is for");
    outcome result = shell(command);
    ASSERT_CONTAINS(result.err, "compiling, because the bundle is for");
    ck_assert_str_eq(result.out, "0\n1\n1\n0\n");
}
END_TEST

START_TEST(a_damaged_bundle_is_refused) {
    compile_sample();
    size_t size = 0;
    char *file = test_read(test_path("mlp.nnb"), &size);
    const size_t places[] = {0, 9, 16, 21, 25, 40, size / 2, size - 1};
    test_write("cut.nnb", file, places[_i]);
    assert_refused("nninfer cut.nnb $MODELS/input.bin", 1, "cut.nnb: ");
    file[places[_i]] ^= 4;
    test_write("changed.nnb", file, size);
    assert_refused("nninfer changed.nnb $MODELS/input.bin", 1, "damaged");
    file[places[_i]] ^= 4;
    test_write("longer.nnb", file, size + 1);
    assert_refused("nninfer longer.nnb $MODELS/input.bin", 1, "damaged");
}
END_TEST

START_TEST(state_side_files_and_low_latency_mode_come_along) {
    test_write("side.bin", (const float[]){10, 100}, 8);
    write_onnx_as("sum.onnx", "in x f32[n,2]; in h f32[n,2]; external w f32[2] side.bin 0;"
                              "g = Add h,x; y = Mul g,w; z = Neg g; out y g z");
    test_write_text("x.csv", "1,2\n3,4\n");
    output_of("nninfer compile sum.onnx -o sum.nnb --state h=g --resident && rm side.bin");
    ck_assert_str_eq(output_of(BARE " sum.nnb x.csv --no-compile --resident"),
                     "10 200 -1 -2\n40 600 -4 -6\n");
    ck_assert_str_eq(output_of(BARE " sum.nnb x.csv --no-compile -o z=z.csv; cat z.csv"),
                     "-1,-2\n-4,-6\n");
}
END_TEST

START_TEST(a_range_of_lengths_and_a_growing_state_need_no_compiling) {
    write_onnx_as("grow.onnx", "in x f32[1,1]; in past f32[1,p]; next = Concat past,x axis=1;"
                               "y = ReduceSum next axes=[1]; out y next; opset 11");
    output_of("nninfer compile grow.onnx -o grow.nnb --state past=next");
    ck_assert_str_eq(output_of("seq 6 > n.csv; " BARE " grow.nnb n.csv --no-compile"),
                     "1\n3\n6\n10\n15\n21\n");
    test_write_text("open.yaml", "input: [n]\nlayers: [relu]");
    output_of("nninfer compile open.yaml -o open.nnb --length 5..12");
    ck_assert_str_eq(
        output_of(BARE " open.nnb - --format csv --length 6 --no-compile <<END\n1,-2,3,4,5,6\nEND"),
        "1 0 3 4 5 6\n");
    assert_refused(BARE " explain open.nnb --length 40 --no-compile", 1,
                   "no kernel for these sizes");
}
END_TEST

START_TEST(a_bundle_keeps_its_precision) {
    output_of("nninfer compile 4-3 -o half.nnb --precision f16");
    ASSERT_CONTAINS(output_of(BARE " explain half.nnb --no-compile"), "Precision: f16");
    ASSERT_CONTAINS(output_of("nninfer inspect half.nnb"), "Compiled in f16");
    assert_refused("nninfer explain half.nnb --precision f32", 2, "compiled in f16");
}
END_TEST

START_TEST(what_cannot_be_compiled_is_refused) {
    compile_sample();
    assert_refused("nninfer compile $MODELS/xor.yaml -o xor.bin", 2, "-o OUT.nnb");
    assert_refused("nninfer compile $MODELS/xor.yaml -o x.nnb --device reference", 2,
                   "one OpenCL device");
    assert_refused("nninfer compile mlp.nnb -o mlp.nnb", 1, "was read from this file");
    assert_refused("nninfer bench 4-3 --length 2..3", 2, "only compile");
}
END_TEST

START_TEST(a_run_leaves_no_stray_file_in_the_drivers_cache) {
    ck_assert_str_eq(
        output_of("mkdir own; POCL_CACHE_DIR=own nninfer devices > /dev/null; ls -A own"), "");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_bundle_needs_no_model_cache_or_linker);
    ADD_TEST(suite, a_path_may_be_absolute_and_in_any_encoding);
    ADD_LOOP_TEST(suite, any_rows_send_no_compile_event, COUNT_OF(USES));
    ADD_TEST(suite, it_serves_a_program_that_has_not_set_up_pocl);
    ADD_TEST(suite, on_another_device_it_says_so_and_compiles_unless_forbidden);
    ADD_LOOP_TEST(suite, a_damaged_bundle_is_refused, 8);
    ADD_TEST(suite, state_side_files_and_low_latency_mode_come_along);
    ADD_TEST(suite, a_range_of_lengths_and_a_growing_state_need_no_compiling);
    ADD_TEST(suite, a_bundle_keeps_its_precision);
    ADD_TEST(suite, what_cannot_be_compiled_is_refused);
    ADD_TEST(suite, a_run_leaves_no_stray_file_in_the_drivers_cache);
}
