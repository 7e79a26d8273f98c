/* Large calls, whose kernels use the caller's memory where it lies. */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

enum { WIDTH = 8, ROWS = 4096, COUNT = ROWS * WIDTH, BYTES = COUNT * sizeof(float) };

static struct {
    cl_mem buffer;
    const char *start, *end;
} wrapped[64];
static int overlaps;
static bool copies; /* as a driver may, so that a result must be read back */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(clCreateBuffer) __real_clCreateBuffer, __wrap_clCreateBuffer;
__typeof__(clReleaseMemObject) __real_clReleaseMemObject, __wrap_clReleaseMemObject;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *memory,
                             cl_int *code) {
    if (!(flags & CL_MEM_USE_HOST_PTR))
        return __real_clCreateBuffer(context, flags, size, memory, code);
    if (copies && (uintptr_t)memory % 128)
        flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    const char *start = memory;
    size_t slot = 0;
    for (size_t i = 0; i < COUNT_OF(wrapped); i++) {
        overlaps += wrapped[i].buffer && start < wrapped[i].end && wrapped[i].start < start + size;
        slot = wrapped[i].buffer ? slot : i;
    }
    wrapped[slot].start = start;
    wrapped[slot].end = start + size;
    return wrapped[slot].buffer = __real_clCreateBuffer(context, flags, size, memory, code);
}

cl_int __wrap_clReleaseMemObject(cl_mem buffer) {
    for (size_t i = 0; i < COUNT_OF(wrapped); i++)
        if (wrapped[i].buffer == buffer)
            wrapped[i].buffer = NULL;
    return __real_clReleaseMemObject(buffer);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static nninfer_session *open_product(bool gpu_shape) {
    nninfer_model *model =
        load_onnx("in a f32[batch,8]; in b f32[batch,8]; y = Mul a,b; out y", NULL);
    nninfer_session *session =
        open_session(model, pocl_device(false), NNINFER_STRATEGY_AUTO,
                     &(nn_overrides){.device.shape = gpu_shape ? NN_GPU_SHAPE : NN_CPU_SHAPE});
    ck_assert_int_eq(executable_for(session, ROWS)->input_transfer, NN_IN_PLACE);
    return session;
}

static nninfer_status multiply(nninfer_session *session, const void *a, const void *b, void *y) {
    const nninfer_input inputs[] = {{NNINFER_FLOAT32, a, BYTES}, {NNINFER_FLOAT32, b, BYTES}};
    return nninfer_run_tensors(session, inputs, 2, &(nninfer_output){NNINFER_FLOAT32, y, BYTES}, 1,
                               ROWS);
}

static void assert_product(nninfer_session *session, const float *a, const float *b, float *y) {
    memset(y, 0, BYTES);
    ASSERT_OK(multiply(session, a, b, y));
    int wrong = 0;
    for (size_t i = 0; i < COUNT; i++)
        wrong += y[i] != a[i] * b[i];
    ck_assert_int_eq(wrong, 0);
}

START_TEST(inputs_may_overlap_and_no_two_buffers_do) {
    nninfer_session *session = open_product(_i);
    const float *x = test_random(2 * (size_t)COUNT, 1);
    float *y = test_alloc(COUNT, sizeof(float));
    const size_t distances[] = {0, 1, WIDTH, COUNT - 4, COUNT};
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        assert_product(session, x, x + distances[i], y);
        assert_product(session, x + distances[i], x, y);
    }
    ck_assert_int_eq(overlaps, 0);
}
END_TEST

START_TEST(memory_may_start_at_any_element_and_nowhere_else) {
    copies = _i == 2;
    nninfer_session *session = open_product(_i == 1);
    const float *a = test_random(COUNT + 32, 1), *b = test_random(COUNT + 32, 2);
    float *y = test_alloc(COUNT + 32, sizeof(float));
    for (size_t i = 0; i < 32; i++)
        assert_product(session, a + i, b + i / 2, y + i);
    ck_assert_uint_eq(executable_for(session, ROWS)->context->sharing.alignment, copies ? 128 : 4);
    ASSERT_FAILS(multiply(session, a, (const char *)b + 1, y), NNINFER_ERROR_ARGUMENT,
                 "'b' is not aligned");
    ASSERT_FAILS(multiply(session, a, b, (char *)y + 2), NNINFER_ERROR_ARGUMENT,
                 "'y' is not aligned");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, inputs_may_overlap_and_no_two_buffers_do, 2);
    ADD_LOOP_TEST(suite, memory_may_start_at_any_element_and_nowhere_else, 3);
}
