/* nninfer/opencl.h: data that is already in OpenCL buffers. */
#include "tests/session/fixtures.h"

enum { INPUTS = 19, OUTPUTS = 3, PLANNED = 16 };

static cl_mem upload(cl_command_queue queue, float *values, size_t count) {
    cl_context context = NULL;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(float), values, NULL);
    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

static nninfer_session *open_prepared(nninfer_model *model, nninfer_strategy strategy,
                                      cl_command_queue *queue) {
    nninfer_session *session = open_session(model, pocl_device(false), strategy, NULL);
    ASSERT_OK(nninfer_prepare(session, PLANNED));
    ASSERT_OK(nninfer_cl_queue(session, PLANNED, queue));
    return session;
}

/* Several runs are queued before any is read: of a part of a slice, of one, and of many. */
START_TEST(queued_runs_are_right_and_mix_with_host_runs) {
    nninfer_model *model = MLP(INPUTS, 67, OUTPUTS);
    cl_command_queue queue = NULL;
    nninfer_session *session =
        open_prepared(model, _i ? NNINFER_STRATEGY_LAYERED : NNINFER_STRATEGY_FUSED, &queue);
    batch runs[] = {make_batch(model, 1), make_batch(model, PLANNED), make_batch(model, 101)};
    cl_mem outputs[COUNT_OF(runs)];
    assert_matches_reference(session, PLANNED);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        cl_mem input = upload(queue, runs[i].input, runs[i].rows * INPUTS);
        outputs[i] = upload(queue, runs[i].output, runs[i].output_count);
        ASSERT_OK(nninfer_cl_enqueue(session, &input, 1, &outputs[i], 1, runs[i].rows, 0, NULL, NULL));
        clReleaseMemObject(input);
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        clEnqueueReadBuffer(queue, outputs[i], CL_TRUE, 0, runs[i].output_count * sizeof(float),
                            runs[i].output, 0, NULL, NULL);
        clReleaseMemObject(outputs[i]);
        assert_batch_right(&runs[i]);
    }
    assert_matches_reference(session, PLANNED);
}
END_TEST

START_TEST(wrong_buffers_are_refused) {
    nninfer_model *model = MLP(INPUTS, 67, OUTPUTS);
    cl_command_queue queue = NULL;
    nninfer_session *session = open_prepared(model, NNINFER_STRATEGY_FUSED, &queue);
    batch data = make_batch(model, 2);
    cl_mem x = upload(queue, data.input, 2 * (size_t)INPUTS), none = NULL;
    cl_mem y = upload(queue, data.output, 2 * (size_t)OUTPUTS - 1);
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 1, 2, 0, NULL, NULL), NNINFER_ERROR_INPUT, "'y' has 20");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 1, 3, 0, NULL, NULL), NNINFER_ERROR_INPUT, "'x' has 152");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &none, 1, &y, 1, 1, 0, NULL, NULL), wrong, "'x' is NULL");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 0, 1, 0, NULL, NULL), wrong, "1 output");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &x, 1, 1, 0, NULL, NULL), wrong, "overlaps");
    clReleaseMemObject(x);
    clReleaseMemObject(y);
}
END_TEST

START_TEST(a_device_that_is_not_there_is_refused_with_a_list) {
    nninfer_options options = {.size = sizeof options, .device = "999"};
    nninfer_session *session = NULL;
    const char *first = nninfer_device(0)->name;
    ASSERT_FAILS(nninfer_open_model(MLP(2, 2), &options, &session), NNINFER_ERROR_NO_DEVICE, first);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, queued_runs_are_right_and_mix_with_host_runs, 2);
    ADD_TEST(suite, wrong_buffers_are_refused);
    ADD_TEST(suite, a_device_that_is_not_there_is_refused_with_a_list);
}
