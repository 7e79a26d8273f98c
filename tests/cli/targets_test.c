/* The files that the program writes never cost the user one that it reads. */
#include "tests/cli/program.h"
#include "tests/onnx/writer.h"

#include <stdlib.h>

#define RUN "nninfer mlp.yaml input.bin "
#define SUMS "cksum mlp.* input.bin model.onnx side.bin k.*; ls"

static const struct {
    const char *command;
    int status;
    const char *message;
} refusals[] = {
    {RUN "-o mlp.safetensors", 1, "mlp.safetensors: is a file of the model"},
    {RUN "-o ../$(basename $PWD)/./mlp.yaml", 1, "is a file of the model"},
    {RUN "-o soft", 1, "soft: is a file of the model"},
    {RUN "-o hard", 1, "hard: is an input"},
    {RUN "-o input.bin", 1, "input.bin: is an input"},
    {RUN "--trace mlp.yaml", 1, "mlp.yaml: is a file of the model"},
    {RUN "--trace input.bin", 1, "is an input"},
    {RUN ">>input.bin", 1, "standard output: is an input"},
    {RUN "-o - >>mlp.safetensors", 1, "standard output: is a file of the model"},
    {"nninfer mlp.yaml - -o input.bin <input.bin", 1, "is an input"},
    {"nninfer model.onnx input.bin -o side.bin", 1, "side.bin: is a file of the model"},
    {"nninfer k.yaml input.bin -o k.npy", 1, "k.npy: is a file of the model"},
    {RUN "-o new --trace dangling", 2, "twice"},
    {"nninfer k.yaml input.bin -o mlp.safetensors --trace soft", 2, "twice"},
    {"nninfer convert mlp.yaml -o mlp.yaml", 1, "mlp.yaml: the model was read from this file"},
    {"nninfer convert mlp.yaml -o mlp.yml", 1, "mlp.safetensors: the model was read"},
    {"nninfer convert other.yaml -o mlp.yaml", 1, "mlp.safetensors: the model was read from"},
    {RUN "-o p.parquet", 2, "cannot write a .parquet file"},
    {RUN "-o p.csv.gz", 2, "cannot write a .gz file"},
    {RUN "-o p.JSON", 2, "cannot write a .JSON file"},
    {RUN "-o p.txt", 2, "cannot write a .txt file"},
};

static void copy_sample(void) {
    output_of("cp -L $MODELS/mlp.* $MODELS/input.bin .; chmod u+w mlp.* input.bin");
}

START_TEST(a_refused_target_changes_nothing) {
    copy_sample();
    test_write("side.bin", (const float[]){2}, sizeof(float));
    write_onnx("in x f32[n,1]; external w f32[1] side.bin 0; y = Mul x,w; out y");
    write_npy("k.npy", "<f4", "(1,)", (const float[]){2}, sizeof(float));
    test_write_text("k.yaml", "input: 1\nlayers: [{type: mul, b: k.npy}]");
    const char *before = output_of("cp mlp.yaml other.yaml; ln -sf mlp.safetensors soft; "
                                   "ln -sf new dangling; ln -f input.bin hard; " SUMS);
    assert_refused(refusals[_i].command, refusals[_i].status, refusals[_i].message);
    ck_assert_str_eq(output_of(SUMS), before);
}
END_TEST

START_TEST(raw_values_go_under_names_that_promise_nothing_else) {
    copy_sample();
    output_of("mkdir a.gz; " RUN
              "-o y.bin -o a.gz/y -o /dev/null --trace /dev/null; cmp y.bin a.gz/y");
    outcome result = shell(RUN "-o y.scores && cmp y.bin y.scores");
    ck_assert_int_eq(result.status, 0);
    ck_assert_str_eq(result.err, "nninfer: writing raw values to y.scores\n");
}
END_TEST

START_TEST(converting_keeps_modes_and_links) {
    ck_assert_str_eq(
        output_of("nninfer convert 9-9-9 -o m.yaml; mv m.safetensors real; "
                  "ln -s real m.safetensors; chmod 600 m.yaml; chmod 640 real; cp real old\n"
                  "nninfer convert 9-9-8 -o m.yaml; stat -c '%a %F' m.yaml m.safetensors real; "
                  "cmp -s real old || echo changed"),
        "600 regular file\n777 symbolic link\n640 regular file\nchanged\n");
}
END_TEST

START_TEST(a_link_to_a_new_file_stays_a_link) {
    ck_assert_str_eq(
        output_of("mkdir in; ln -s ../made.csv in/y.csv\n"
                  "nninfer $MODELS/xor.yaml $MODELS/xor.csv -o in/y.csv; cat made.csv"),
        "0\n1\n1\n0\n");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, a_refused_target_changes_nothing, COUNT_OF(refusals));
    ADD_TEST(suite, raw_values_go_under_names_that_promise_nothing_else);
    ADD_TEST(suite, converting_keeps_modes_and_links);
    ADD_TEST(suite, a_link_to_a_new_file_stays_a_link);
}
