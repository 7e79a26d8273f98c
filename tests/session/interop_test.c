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
        ASSERT_OK(
            nninfer_cl_enqueue(session, &input, 1, &outputs[i], 1, runs[i].rows, 0, NULL, NULL));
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

/* A GPU's kernel takes a small input from the host as an argument, and a buffer's from the buffer.
 */
START_TEST(a_carried_input_does_not_linger) {
    nninfer_model *model = MLP(INPUTS, 67, OUTPUTS);
    nninfer_session *session = open_session(model, pocl_device(false), NNINFER_STRATEGY_FUSED,
                                            &(nn_overrides){.device.shape = NN_GPU_SHAPE});
    cl_command_queue queue = NULL;
    ASSERT_OK(nninfer_prepare(session, 1));
    ASSERT_OK(nninfer_cl_queue(session, 1, &queue));
    const nn_signature *signature = &executable_for(session, 1)->kernels->kernel.signature;
    ck_assert_int_eq(signature->arguments[signature->count - 1].kind, NN_ARG_INLINE_INPUT);
    ck_assert_uint_eq(signature->arguments[signature->count - 1].index, INPUTS);
    assert_matches_reference(session, 3);
    batch data = make_batch(model, 2);
    cl_mem x = upload(queue, data.input, 2 * (size_t)INPUTS);
    cl_mem y = upload(queue, data.output, data.output_count);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, 2, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, data.output_count * sizeof(float), data.output, 0,
                        NULL, NULL);
    assert_batch_right(&data);
    assert_matches_reference(session, 1);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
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
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 1, 2, 0, NULL, NULL), NNINFER_ERROR_INPUT,
                 "'y' has 20");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 1, 3, 0, NULL, NULL), NNINFER_ERROR_INPUT,
                 "'x' has 152");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &none, 1, &y, 1, 1, 0, NULL, NULL), wrong,
                 "'x' is NULL");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &y, 0, 1, 0, NULL, NULL), wrong, "1 output");
    ASSERT_FAILS(nninfer_cl_enqueue(session, &x, 1, &x, 1, 1, 0, NULL, NULL), wrong, "overlaps");
    clReleaseMemObject(x);
    clReleaseMemObject(y);
}
END_TEST

static nninfer_session *open_on(nninfer_model *model, cl_command_queue queue) {
    nninfer_options options = {
        .size = sizeof options, .queue = queue, .strategy = NNINFER_STRATEGY_LAYERED};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_OK(nninfer_prepare(session, PLANNED));
    return session;
}

/* The input is written on another queue, and only once the run has been enqueued. */
static void assert_events_order_a_run(nninfer_session *session, cl_context context, batch *data) {
    cl_command_queue other = own_queue(context, 0);
    size_t input_bytes = data->rows * INPUTS * sizeof(float);
    cl_mem x = upload(other, test_alloc(input_bytes, 1), data->rows * INPUTS);
    cl_mem y = upload(other, data->output, data->output_count);
    cl_event gate = clCreateUserEvent(context, NULL), written = NULL, ran = NULL;
    clEnqueueWriteBuffer(other, x, CL_FALSE, 0, input_bytes, data->input, 1, &gate, &written);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, data->rows, 1, &written, &ran));
    cl_int state = CL_COMPLETE;
    clGetEventInfo(ran, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    ck_assert_int_gt(state, CL_RUNNING);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clEnqueueReadBuffer(other, y, CL_TRUE, 0, data->output_count * sizeof(float), data->output, 1,
                        &ran, NULL);
    assert_batch_right(data);
    clReleaseEvent(gate);
    clReleaseEvent(written);
    clReleaseEvent(ran);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    clReleaseCommandQueue(other);
}

START_TEST(it_runs_on_the_callers_queue_with_events_in_and_out) {
    nninfer_model *model = MLP(INPUTS, 67, OUTPUTS);
    cl_context context = own_context();
    cl_command_queue queues[] = {own_queue(context, 0), own_queue(context, 0)}, used = NULL;
    nninfer_session *sessions[] = {open_on(model, queues[0]), NULL};
    ASSERT_OK(nninfer_cl_clone(sessions[0], queues[1], &sessions[1]));
    ASSERT_OK(nninfer_prepare(sessions[1], PLANNED));
    for (size_t i = 0; i < 2; i++) {
        clReleaseCommandQueue(queues[i]); /* the session keeps it */
        ASSERT_OK(nninfer_cl_queue(sessions[i], 1, &used));
        ck_assert_ptr_eq(used, queues[i]);
        batch data = make_batch(model, 40 + i);
        assert_events_order_a_run(sessions[i], context, &data);
        assert_matches_reference(sessions[i], 5);
        nninfer_close(sessions[i]);
    }
    clReleaseContext(context);
}
END_TEST

static cl_mem part_of(cl_mem whole, size_t first, size_t bytes) {
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){first, bytes}, NULL);
    ck_assert_ptr_nonnull(part);
    return part;
}

START_TEST(parts_of_a_buffer_work_unless_they_overlap) {
    enum { PART = 1024, PART_FLOATS = PART / sizeof(float) };
    nninfer_model *model = MLP(INPUTS, 67, OUTPUTS);
    cl_context context = own_context(), foreign = own_context();
    cl_command_queue queue = own_queue(context, 0);
    nninfer_session *session = open_on(model, queue);
    batch data = make_batch(model, 2);
    float *host = test_alloc(4, PART);
    memcpy(host + PART_FLOATS, data.input, sizeof(float) * 2 * INPUTS);
    cl_mem whole = upload(queue, host, 4 * (size_t)PART_FLOATS);
    cl_mem x = part_of(whole, PART, 2 * (size_t)PART), y = part_of(whole, 3 * (size_t)PART, PART);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, 2, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof(float) * 2 * OUTPUTS, data.output, 0, NULL,
                        NULL);
    assert_batch_right(&data);

    cl_mem wrapped = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, PART, host, NULL);
    const struct {
        cl_mem input, output;
        const char *message;
    } wrong[] = {
        {x, part_of(whole, 2 * (size_t)PART, PART), "'y' overlaps that for 'x'"},
        {x, whole, "overlaps"},
        {wrapped, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, PART, host + 32, NULL), "overlaps"},
        {x, clCreateBuffer(context, CL_MEM_READ_ONLY, PART, NULL, NULL), "'y': it must be made"},
        {x, clCreateBuffer(foreign, 0, PART, NULL, NULL), "not in the context"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        ASSERT_FAILS(
            nninfer_cl_enqueue(session, &wrong[i].input, 1, &wrong[i].output, 1, 2, 0, NULL, NULL),
            NNINFER_ERROR_ARGUMENT, wrong[i].message);
        clReleaseMemObject(wrong[i].output);
    }
    clReleaseMemObject(wrapped);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    nninfer_close(session);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    clReleaseContext(foreign);
}
END_TEST

/* PoCL uses a buffer's host memory where it lies, and a GPU's kernels move whole vectors. Whether
 * that crashes is up to the compiler, so the arguments are watched. */
static cl_mem misaligned[2];
static int misaligned_arguments;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(clSetKernelArg) __real_clSetKernelArg, __wrap_clSetKernelArg;
cl_int __wrap_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    for (size_t i = 0; i < COUNT_OF(misaligned); i++)
        misaligned_arguments +=
            misaligned[i] && size == sizeof(cl_mem) && !memcmp(value, &misaligned[i], size);
    return __real_clSetKernelArg(kernel, index, size, value);
}
/* NOLINTEND(bugprone-reserved-identifier) */

START_TEST(a_buffer_over_host_memory_may_start_anywhere) {
    enum { WIDTH = 64, ROWS = 21, BYTES = sizeof(float) * ROWS * WIDTH };
    nninfer_model *model = MLP(WIDTH, WIDTH);
    cl_context context = own_context();
    nninfer_options options = {.size = sizeof options, .queue = own_queue(context, 0)};
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options,
                              &(nn_overrides){.device.shape = _i ? NN_GPU_SHAPE : NN_CPU_SHAPE},
                              &session));
    ASSERT_OK(nninfer_prepare(session, PLANNED));
    batch data = make_batch(model, ROWS);
    const size_t offsets[][2] = {{4, 0}, {0, 4}, {8, 12}, {1, 2}};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        char *in = (char *)test_alloc(BYTES + 16, 1) + offsets[i][0];
        char *out = (char *)test_alloc(BYTES + 16, 1) + offsets[i][1];
        memcpy(in, data.input, BYTES);
        cl_mem x = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, in, NULL);
        cl_mem y = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, out, NULL);
        size_t alignment = _i ? sizeof(cl_float4) : sizeof(float);
        misaligned[0] = (uintptr_t)in % alignment ? x : NULL;
        misaligned[1] = (uintptr_t)out % alignment ? y : NULL;
        ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, ROWS, 0, NULL, NULL));
        misaligned[0] = misaligned[1] = NULL;
        ck_assert_int_eq(misaligned_arguments, 0);
        clEnqueueReadBuffer(options.queue, y, CL_TRUE, 0, BYTES, data.output, 0, NULL, NULL);
        assert_batch_right(&data);
        clReleaseMemObject(x);
        clReleaseMemObject(y);
    }
    nninfer_close(session);
    clReleaseCommandQueue(options.queue);
    clReleaseContext(context);
}
END_TEST

START_TEST(unsuitable_queues_are_refused) {
    nninfer_model *model = MLP(2, 2);
    cl_context context = own_context(), foreign = own_context();
    cl_command_queue queues[] = {own_queue(context, 0), own_queue(foreign, 0),
                                 own_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    const nninfer_status wrong = NNINFER_ERROR_ARGUMENT;
    nninfer_session *session = NULL, *clone = NULL;
    nninfer_options options = {.size = sizeof options, .queue = queues[2], .device = "cpu"};
    ASSERT_FAILS(nninfer_open_model(model, &options, &session), wrong, "not both");
    options.device = NULL;
    ASSERT_FAILS(nninfer_open_model(model, &options, &session), wrong, "out of order");
    options.queue = queues[0];
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_FAILS(nninfer_cl_clone(session, queues[1], &clone), wrong, "another context");
    nninfer_close(session);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        clReleaseCommandQueue(queues[i]);
    clReleaseContext(context);
    clReleaseContext(foreign);
}
END_TEST

START_TEST(a_device_that_is_not_there_is_refused_with_a_list) {
    nninfer_options options = {.size = sizeof options, .device = "999"};
    nninfer_session *session = NULL;
    const char *first = nninfer_device_at(0)->name;
    ASSERT_FAILS(nninfer_open_model(MLP(2, 2), &options, &session), NNINFER_ERROR_NO_DEVICE, first);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, queued_runs_are_right_and_mix_with_host_runs, 2);
    ADD_TEST(suite, a_carried_input_does_not_linger);
    ADD_TEST(suite, wrong_buffers_are_refused);
    ADD_TEST(suite, it_runs_on_the_callers_queue_with_events_in_and_out);
    ADD_TEST(suite, parts_of_a_buffer_work_unless_they_overlap);
    ADD_LOOP_TEST(suite, a_buffer_over_host_memory_may_start_anywhere, 2);
    ADD_TEST(suite, unsuitable_queues_are_refused);
    ADD_TEST(suite, a_device_that_is_not_there_is_refused_with_a_list);
}
