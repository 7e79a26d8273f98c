/* What the program makes of an ONNX model's ports. */
#include "tests/cli/program.h"
#include "tests/onnx/writer.h"

#include <stdlib.h>

#define ZEROS_PER_ROW "s = Shape x; y = ConstantOfShape s"

/* The input's declared shape, the nodes, the array's shape, and the shape that comes back. */
static const struct {
    const char *declared, *nodes, *given;
    size_t count;
    const char *expected;
} shapes[] = {
    {"1,2", "w f32[3,2]; y = Add x,w", "(1, 2)", 2, "(3, 2)"},
    {"1,2", "w f32[3,2]; y = Add x,w", "(4, 2)", 8, "(4, 3, 2)"},
    {"1,2", "w f32[3,2]; y = Add x,w", "(1, 1, 2)", 2, "(1, 3, 2)"},
    {"1,2", "y = Squeeze x", "(1, 2)", 2, "(2,)"},
    {"1,2", "y = Transpose x", "(1, 2)", 2, "(2, 1)"},
    {"1,2", "y = ReduceSum x keepdims=0", "(1, 2)", 2, "()"},
    {"1,2", "y = Shape x", "(1, 2)", 2, "(2,)"},
    {"1,2", ZEROS_PER_ROW, "(1, 2)", 2, "(1, 2)"},
    {"1,n", "a i64[1] 0; y = Squeeze x,a", "(1, 3)", 3, "(3,)"},
    {"1,n", "a i64[1] 0; y = Squeeze x,a", "(1, 1)", 1, "(1,)"},
    {"1", "y = Squeeze x", "(1,)", 1, "()"},
    {"", "y = Neg x", "()", 1, "()"},
    {"", "a i64[1] 0; y = Unsqueeze x,a", "()", 1, "(1,)"},
    {"2", "a i64[1] 0; y = Unsqueeze x,a", "(2,)", 2, "(1, 2)"},
    {"batch,2", "y = Transpose x", "(3, 2)", 6, "(2, 3)"},
    {"batch,2", "y = Transpose x", "(1, 2)", 2, "(2, 1)"},
    {"batch,2", "y = ReduceSum x keepdims=0", "(1, 2)", 2, "()"},
    {"batch,2", ZEROS_PER_ROW, "(3, 2)", 6, "(3, 2)"},
    {"batch,2", "w f32[1,2]; y = Identity w", "(3, 2)", 6, "(1, 2)"},
    {"3,2", ZEROS_PER_ROW, "(3, 2)", 6, "(3, 2)"},
};

START_TEST(outputs_have_the_shapes_that_onnx_gives) {
    write_onnx(test_format("in x f32[%s]; %s; out y", shapes[_i].declared, shapes[_i].nodes));
    write_npy("x.npy", "<f4", shapes[_i].given, (const float[8]){0},
              shapes[_i].count * sizeof(float));
    const char *wanted = test_format("'shape': %s", shapes[_i].expected);
    output_of("nninfer model.onnx x.npy -o y.npy");
    ASSERT_CONTAINS(test_read(test_path("y.npy"), NULL) + 10, wanted);
    if (strpbrk(shapes[_i].declared, "bn")) /* converting would fix the open size */
        return;
    output_of(
        "nninfer convert model.onnx -o m.yaml && nninfer m.yaml x.npy -o z.npy && cmp y.npy z.npy");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, outputs_have_the_shapes_that_onnx_gives, COUNT_OF(shapes));
}
