/* The ways through a CPU's stages that only some sizes take, and the samples of conformance do not.
 */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#define WINDOWS \
    "in x f32[n,70,9,7]; w f32[100,70,3,2]; b f32[100]; r = Relu x;" \
    "y = Conv r,w,b pads=[1,0,2,1] strides=[2,1] dilations=[1,2]"

/* With a `type`, its `stage` must run. The source has `macro`. */
static const struct {
    const char *model, *type, *stage;
    int variant, vector;
    const char *macro;
} cases[] = {
    {WINDOWS, "conv2d", "sparse", 3, 16, "PANEL 96"},
    {WINDOWS, "conv2d", "sparse", 6, 8, "PANEL_JOBS 1"},
    {"in x f32[n,24,5,11]; w f32[24,4,3,3]; y = Conv x,w group=6 pads=[1,1,1,1]", "conv2d",
     "depthwise", 0, 16, "SEGMENT 4"},
    {"in x f32[n,10,5,11]; w f32[10,2,2,3]; b f32[10]; y = Conv x,w,b group=5 strides=[1,2]",
     "conv2d", "depthwise", 0, 4, "SEGMENT 2"},
    {"in x f32[n,5,21]; w f32[21,3]; d = MatMul x,w; j = Concat x,d,d,x axis=2;"
     "g f32[48]; y = Mul j,g",
     .vector = 8, .macro = "BY_LINES 1"},
    {"in x f32[n,3,5,14]; y = Transpose x perm=[0,2,3,1]", "transpose", "strided_copy", 0, 16,
     "RUN 42"},
};

START_TEST(a_path_agrees_with_the_reference) {
    nn_overrides overrides = {
        .device = {.shape = NN_CPU_SHAPE, .vector = cases[_i].vector, .compute_units = 2},
        .guard = true,
        .only_variant = cases[_i].variant};
    if (cases[_i].type) {
        const nninfer_stage *const *stage = nninfer_builtin_type(cases[_i].type)->stages;
        while (strcmp((*stage)->name, cases[_i].stage) != 0)
            stage++;
        overrides.only_stage = *stage;
    }
    nninfer_session *session =
        open_session(load_onnx(test_format("%s; out y", cases[_i].model), NULL), NULL,
                     NNINFER_STRATEGY_LAYERED, &overrides);
    ASSERT_OK(nninfer_prepare(session, 1));
    const nn_executable *executable = executable_for(session, 1);
    bool found = false;
    for (size_t i = 0; i < executable->plan.region_count; i++)
        found |= strstr(executable->kernels[i].source,
                        test_format("#define %s\n", cases[_i].macro)) != NULL;
    ck_assert_msg(found, "no kernel has %s", cases[_i].macro);
    assert_matches_reference(session, 2);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_path_agrees_with_the_reference, COUNT_OF(cases));
}
