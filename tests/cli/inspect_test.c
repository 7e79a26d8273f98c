/* nninfer inspect, and a model's metadata. None of it needs a driver. */
#include "tests/cli/program.h"
#include "tests/onnx/writer.h"

#include <stdio.h>
#include <stdlib.h>

#define INSPECT "OCL_ICD_VENDORS=/nonexistent nninfer inspect "

static void assert_member(const char *model, const char *key, const char *expected) {
    json_t *report = json_of(test_format(INSPECT "%s --json", model));
    char *text = json_dumps(json_object_get(report, key), JSON_COMPACT | JSON_ENCODE_ANY);
    ck_assert_str_eq(text, expected);
    free(text);
    json_decref(report);
}

/* A further field of a protobuf message may simply follow it. */
static void append_metadata(const char *path, const char *key, const char *text) {
    FILE *file = fopen(path, "ab");
    int lengths[] = {(int)strlen(key), (int)strlen(text)};
    ck_assert_int_gt(fprintf(file, "r%c\n%c%s\022%c%s", 4 + lengths[0] + lengths[1], lengths[0],
                             key, lengths[1], text),
                     0);
    ck_assert_int_eq(fclose(file), 0);
}

START_TEST(an_onnx_model_is_described_as_it_declares_itself) {
    write_onnx_as("m.onnx", "in x f32[batch,n,2]; w f32[2,3]; y = MatMul x,w; out y");
    assert_member("m.onnx", "inputs",
                  "[{\"name\":\"x\",\"type\":\"float32\",\"shape\":[\"batch\",\"n\",2]}]");
    assert_member("m.onnx", "parameters",
                  "[{\"name\":\"w\",\"type\":\"float32\",\"shape\":[2,3]}]");
    assert_member("m.onnx", "unsupported", "[]");
    ASSERT_CONTAINS(output_of(INSPECT "m.onnx"), "  x: float32 [batch, n, 2]\n");
    write_onnx_as("d.onnx", "in x f32[batch,2]; w f32[2,3]; y = MatMul x,w; out y");
    const char *derived = output_of(INSPECT "d.onnx --jacobian x --vjp x");
    ASSERT_CONTAINS(derived, "[batch, 2]\n  cotangent: float32 [rows, 3]\n");
    ASSERT_CONTAINS(derived, "\n  jacobian: float32 [rows, 3, 2]\n  vjp: float32 [rows, 2]\n");
}
END_TEST

START_TEST(everything_unsupported_is_listed) {
    const char *text = "in x f32[2]", *outputs = "";
    for (int i = 0; i < 50; i++) {
        text = test_format("%s; y%d = Strange%d x", text, i, i);
        outputs = test_format("%s; out y%d", outputs, i);
    }
    append_metadata(write_onnx_as("odd.onnx", test_format("%s%s", text, outputs)), "k", "v");
    json_t *report = json_of(INSPECT "odd.onnx --json");
    ck_assert_uint_eq(json_array_size(json_object_get(report, "unsupported")), 50);
    ck_assert_uint_eq(json_array_size(json_object_get(report, "outputs")), 50);
    json_decref(report);
    assert_member("odd.onnx", "metadata", "{\"k\":\"v\"}");
    ASSERT_CONTAINS(output_of(INSPECT "odd.onnx"), "Strange49 is not supported");
    assert_refused("echo text > bad.onnx; " INSPECT "bad.onnx", 1, "bad.onnx");
}
END_TEST

START_TEST(metadata_and_features_survive_convert) {
    const char *path = write_onnx_as("policy.onnx", "in x f32[batch,2]; y = Relu x; out y");
    append_metadata(path, "joints", "old");
    append_metadata(path, "joints", "hip,\n knee: \033[2J");
    append_metadata(path, "null", "1.50");
    output_of("nninfer convert policy.onnx -o policy.yaml");
    assert_member("policy.yaml", "metadata",
                  "{\"joints\":\"hip,\\n knee: \\u001B[2J\",\"null\":\"1.50\"}");
    ASSERT_CONTAINS(output_of(INSPECT "policy.yaml"), "  joints: hip,? knee: ?[2J\n");

    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    ck_assert_str_eq(nninfer_model_metadata_key(model, 1), "null");
    ck_assert_str_eq(nninfer_model_metadata(model, "null"), "1.50");
    ck_assert(!nninfer_model_metadata_key(model, 2) && !nninfer_model_metadata(model, "other"));
    nninfer_model_release(model);

    test_write_text("named.yaml", "input: {features: [age, 'true']}\nlayers: [relu]");
    output_of("nninfer convert named.yaml -o again.yaml");
    assert_member("again.yaml", "inputs",
                  "[{\"name\":\"input\",\"type\":\"float32\",\"shape\":[\"rows\",2],\"features\":["
                  "\"age\",\"true\"]}]");
}
END_TEST

START_TEST(too_many_tokens_are_named_as_such) {
    write_onnx_as("short.onnx",
                  "in x f32[batch,n]; table f32[20]; zero i64[1] 0; s = Shape x start=1;"
                  "p = Slice table,zero,s; y = Add x,p; out y");
    assert_refused("nninfer explain short.onnx --length 33 --device reference", 1,
                   "the input 'x' has a length of 33, but the model takes at most 20");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, an_onnx_model_is_described_as_it_declares_itself);
    ADD_TEST(suite, everything_unsupported_is_listed);
    ADD_TEST(suite, metadata_and_features_survive_convert);
    ADD_TEST(suite, too_many_tokens_are_named_as_such);
}
