/* Ports of no bytes, whose memory may be NULL, through every transfer and every executor. */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

enum { WIDTH = 4 };

static const struct {
    enum { ON_CALLER, THREADED, BOTH, REFERENCE } device;
    size_t rows;
    bool resident;
    nn_overrides overrides;
} WAYS[] = {
    {REFERENCE, 3},
    {ON_CALLER, 3},
    {ON_CALLER, 8192}, /* in place */
    {ON_CALLER, 3, .overrides = {.guard = true, .max_slice_rows = 2}},
    {ON_CALLER, 1, .overrides.device = {.shape = NN_GPU_SHAPE, .max_items = 32}},
    {BOTH, 64, .overrides.always_share = true},
    {THREADED, 1, .resident = true},
};

/* With no past, `joined` is `new` and `kept` is empty. */
static nninfer_session *open_way(int way) {
    nninfer_model *model = load_onnx("in past f32[batch,n,4]; in new f32[batch,1,4];"
                                     "joined = Concat past,new axis=1; kept = Relu past;"
                                     "out joined kept",
                                     NULL);
    const char *devices[] = {pocl_device(true), pocl_device(false),
                             test_format("%s,%s", pocl_device(true), pocl_device(false)),
                             "reference"};
    nninfer_options options = {.size = sizeof options,
                               .device = devices[WAYS[way].device],
                               .resident = WAYS[way].resident};
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &WAYS[way].overrides, &session));
    nninfer_model_release(model);
    ASSERT_OK(nninfer_reshape(session, (nninfer_shape[]){{2, {0, WIDTH}}, {2, {1, WIDTH}}}, 2));
    ck_assert_uint_eq(nninfer_session_output(session, 1)->elements, 0);
    return session;
}

START_TEST(an_empty_port_needs_no_memory) {
    nninfer_session *session = open_way(_i);
    size_t rows = WAYS[_i].rows, bytes = rows * WIDTH * sizeof(float);
    float *new = test_random(rows * WIDTH, 1), *joined = test_alloc(bytes, 1);
    nninfer_input inputs[] = {{NNINFER_FLOAT32}, {NNINFER_FLOAT32, new, bytes}};
    nninfer_output outputs[] = {{NNINFER_FLOAT32, joined, bytes}, {NNINFER_FLOAT32}};
    ASSERT_OK(nninfer_run_tensors(session, inputs, 2, outputs, 2, rows));
    ck_assert_mem_eq(joined, new, bytes);

    outputs[1].data = joined + 1; /* it overlaps nothing, wherever it points */
    ASSERT_OK(nninfer_run_tensors(session, inputs, 2, outputs, 2, rows));
    inputs[1].data = NULL;
    ASSERT_FAILS(nninfer_run_tensors(session, inputs, 2, outputs, 2, rows), NNINFER_ERROR_ARGUMENT,
                 "'new' is NULL");

    event_log log = {0};
    memset(joined, 0, bytes);
    nninfer_listen(session, log_event, &log);
    ASSERT_OK(nninfer_bind_input(session, "new", NNINFER_FLOAT32, new, bytes));
    ASSERT_OK(nninfer_bind_output(session, "joined", NNINFER_FLOAT32, joined, bytes));
    ASSERT_OK(nninfer_submit(session, rows));
    ASSERT_OK(nninfer_wait(session));
    ck_assert_mem_eq(joined, new, bytes);
    ck_assert_uint_eq(count_events(&log, NNINFER_EVENT_DONE), 1);
    nninfer_close(session);
}
END_TEST

START_TEST(an_empty_port_needs_no_buffer) {
    enum { ROWS = 3, BYTES = sizeof(float[ROWS][WIDTH]) };
    nninfer_session *session = open_way(1);
    cl_command_queue queue = NULL;
    ASSERT_OK(nninfer_cl_queue(session, ROWS, &queue));
    cl_context context = executable_for(session, ROWS)->context->handle;
    float *new = test_random(BYTES / sizeof(float), 1), *joined = test_alloc(BYTES, 1);
    cl_mem inputs[] = {NULL, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, new, NULL)};
    cl_mem outputs[] = {clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL), NULL};
    ASSERT_OK(nninfer_cl_enqueue(session, inputs, 2, outputs, 2, ROWS, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, outputs[0], CL_TRUE, 0, BYTES, joined, 0, NULL, NULL);
    ck_assert_mem_eq(joined, new, BYTES);
    clReleaseMemObject(inputs[1]);
    clReleaseMemObject(outputs[0]);
    nninfer_close(session);
}
END_TEST

START_TEST(empty_ports_are_explained_verified_and_tuned) {
    nninfer_session *session = open_way(1);
    bool passed = false;
    char *text = NULL;
    ASSERT_OK(nninfer_explain(session, 3, true, &text));
    ck_assert_int_gt(json_integer_value(json_object_get(parse_report(text), "dispatches")), 0);
    ASSERT_OK(nninfer_verify(session, NULL, 0, 3, &passed, &text));
    ck_assert_msg(passed, "%s", text);
    nninfer_free(text);
    ASSERT_OK(nninfer_tune(session, 3, 0, &text));
    ck_assert_int_eq(json_integer_value(json_object_get(parse_report(text), "rejected")), 0);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, an_empty_port_needs_no_memory, COUNT_OF(WAYS));
    ADD_TEST(suite, an_empty_port_needs_no_buffer);
    ADD_TEST(suite, empty_ports_are_explained_verified_and_tuned);
}
