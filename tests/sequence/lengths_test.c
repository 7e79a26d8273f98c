/* Open sizes: one model and one session take many lengths, with few kernels. */
#include "tests/sequence/lengths.h"

#include <stdio.h>

/* With no mask, and every stage that mixes along a length. Padded ids are out of the table. */
static const char EVERYTHING[] =
    "opset 23; in ids i64[batch,n]; in memory f32[batch,m,8]; t f32[2,8]; table = Sin t;"
    "p f32[30,8]; places = Cos p; zero i64[1] 0; one i64[1] 1; last i64[] -1; three i64[] 3;"
    "s = Shape ids start=1; own = Slice places,zero,s; i = Sub ids,three; e = Gather table,i;"
    "x = Add e,own; a = Attention x,memory,memory q_num_heads=2 kv_num_heads=2;"
    "mean = ReduceMean a,one; end = Gather a,last axis=1; best = ArgMax a axis=1;"
    "b = Transpose a perm=[0,2,1]; soft = Softmax b; mixed = MatMul soft,x;"
    "longer = Concat mean,a axis=1; most = ReduceMax longer,one; out a end best mixed most";

START_TEST(many_lengths_share_one_build) {
    nninfer_model *model = load_onnx(EVERYTHING, NULL);
    nninfer_session *session =
        open_session(model, pocl_device(true), NNINFER_STRATEGY_FUSED,
                     &(nn_overrides){.device.shape = _i ? NN_GPU_SHAPE : NN_CPU_SHAPE,
                                     .guard = true,
                                     .device.max_items = 32,
                                     .max_slice_rows = 2});
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t length = 17; length <= 30; length++)
        assert_right(session, LENGTHS(length, 33 + length * 9 % 32));
    ck_assert_uint_eq(compiles, 1);

    ASSERT_FAILS(reshape(session, LENGTHS(31, 40)), NNINFER_ERROR_INPUT,
                 "cannot take rows of [31]");
    ck_assert_uint_eq(nninfer_session_output(session, 0)->elements, 240);
    nninfer_model_release(model);
}
END_TEST

/* Its files are gone once it is loaded. */
static nninfer_model *load_encoder(void) {
    nninfer_model *weights =
        load_onnx("in x f32[1,4]; w f32[4,12]; s = Sin w; y = MatMul x,s; out y", NULL);
    ASSERT_OK(nninfer_model_save(weights, test_path("weights.yaml")));
    nninfer_model_release(weights);
    const char *path = test_write_text(
        "encoder.yaml",
        "inputs: {ids: {shape: [length], type: int64}, mask: {shape: [length], type: int32}}\n"
        "weights: weights.safetensors\n"
        "layers:\n"
        "- {name: places, type: slice, x: at_y.weight, ends: [4, length]}\n"
        "- {name: place, type: transpose}\n"
        "- {name: word, type: embedding, from: ids, weight: [[0,0,0,0], [1,0,2,0], [0,1,0,-1]]}\n"
        "- {type: add, from: [word, place]}\n"
        "- {name: at_y, type: dense, units: 12, weight_order: inputs_units, bias: false}\n"
        "- {name: hide, type: sub, from: [mask, {type: int32, values: 1}]}\n"
        "- {type: attention, from: at_y, heads: 2, mask: hide, causal: true}\n");
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    ck_assert(!remove(path) && !remove(test_path("weights.safetensors")));
    return model;
}

static cl_mem dense_weights(nninfer_session *session) {
    const nn_executable *executable = executable_for(session, ROWS);
    for (size_t i = 0; i < executable->plan.region_count; i++)
        if (!strcmp(nn_step_node(executable->plan.regions[i].steps, 0)->type->name, "dense"))
            return executable->kernels[i].weights;
    return NULL;
}

START_TEST(a_model_file_names_its_length) {
    nninfer_model *model = load_encoder();
    ck_assert_str_eq(nninfer_shape_text(&nninfer_model_output(model, 0)->shape).text, "[-1, 4]");
    ck_assert_uint_eq(nninfer_model_output(model, 0)->elements, 0);
    nninfer_session *session =
        open_session(model, pocl_device(true), NNINFER_STRATEGY_LAYERED, NULL);
    ASSERT_FAILS(nninfer_prepare(session, ROWS), NNINFER_ERROR_ARGUMENT, "nninfer_reshape");
    ASSERT_FAILS(reshape(session, LENGTHS(5, 6)), NNINFER_ERROR_INPUT,
                 "'length' is 5 in 'ids', but 6");
    ASSERT_FAILS(reshape(session, LENGTHS(-1)), NNINFER_ERROR_INPUT, "takes rows of [-1]");
    ASSERT_FAILS(nninfer_model_save(model, test_path("open.yaml")), NNINFER_ERROR_ARGUMENT,
                 "hints");

    assert_right(session, LENGTHS(6));
    cl_mem weights = dense_weights(session);
    assert_right(session, LENGTHS(11));
    ck_assert(weights && dense_weights(session) == weights);

    nninfer_session *clone = NULL;
    size_t compiles = 0;
    ASSERT_OK(nninfer_clone(session, &clone));
    nninfer_listen(clone, count_compiles, &compiles);
    ck_assert_uint_eq(nninfer_session_output(clone, 0)->elements, 44);
    for (int64_t length = 5; length <= 12; length++) {
        ASSERT_OK(reshape(clone, LENGTHS(length)));
        void **got = bind_ports(clone);
        ASSERT_OK(nninfer_submit(clone, ROWS));
        ASSERT_OK(nninfer_wait(clone));
        assert_exact(clone, got);
    }
    ck_assert_uint_eq(compiles, 0);
    nninfer_close(clone);
    nninfer_model_release(model);
}
END_TEST

START_TEST(one_call_prepares_a_range_of_rows_and_lengths) {
    nninfer_model *model =
        load_onnx("in a f32[batch,n,4]; in b f32[batch,n,4]; y = Concat a,b axis=2; out y", NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
    const nninfer_shape shortest[] = {{2, {3, 4}}, {2, {3, 4}}},
                        longest[] = {{2, {9, 4}}, {2, {9, 4}}};
    const nninfer_shape vast[] = {{2, {300, 4}}, {2, {301, 4}}};
    ASSERT_FAILS(nninfer_prepare_range(session, 2, 1, shortest, longest, 2), NNINFER_ERROR_ARGUMENT,
                 "rows");
    ASSERT_FAILS(nninfer_prepare_range(session, 1, 1, longest, shortest, 2), NNINFER_ERROR_ARGUMENT,
                 "goes down");
    ASSERT_FAILS(nninfer_prepare_range(session, 1, 1, shortest, vast, 2), NNINFER_ERROR_ARGUMENT,
                 "at most 65536");
    ASSERT_OK(nninfer_prepare_range(session, 1, 4, shortest, longest, 2));
    ck_assert_uint_eq(nninfer_session_output(session, 0)->elements, 72);
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t length = 3; length <= 9; length++)
        assert_right(session, LENGTHS(length));
    ck_assert_uint_eq(compiles, 0);
    assert_right(session, LENGTHS(17));
    ck_assert_uint_gt(compiles, 0);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_large_table_is_on_the_device_once) {
    nninfer_model *model =
        load_onnx("in ids i64[batch,n]; t f32[30000,9]; y = Gather t,ids; out y", NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
    assert_right(session, LENGTHS(3));
    cl_mem table = executable_for(session, ROWS)->kernels->large_constants[0];
    assert_right(session, LENGTHS(9));
    ck_assert(table && executable_for(session, ROWS)->kernels->large_constants[0] == table);
    nninfer_model_release(model);
}
END_TEST

static const char SQUARE[] = "in x f32[batch,2,n,n]; y = Softmax x; out y";

START_TEST(buffers_on_the_device_have_no_padding) {
    nninfer_model *model = load_onnx(SQUARE, NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_FUSED,
                                            &(nn_overrides){.max_slice_rows = 2});
    cl_command_queue queue = NULL;
    cl_context context = NULL;
    ASSERT_OK(reshape(session, LENGTHS(5)));
    ASSERT_OK(nninfer_cl_queue(session, ROWS, &queue));
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&context, NULL);
    void **ports = bind_ports(session);
    size_t bytes = bytes_of(nninfer_session_input(session, 0));
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, ports[0], NULL);
    cl_mem y = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    ASSERT_OK(nninfer_cl_enqueue(session, &x, 1, &y, 1, ROWS, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, bytes, ports[1], 0, NULL, NULL);
    assert_exact(session, ports);
    clReleaseMemObject(x);
    clReleaseMemObject(y);

    bool passed = false;
    char *text = NULL;
    ASSERT_OK(nninfer_verify(session, &(nninfer_input){NNINFER_FLOAT32, ports[0], bytes}, 1, ROWS,
                             &passed, &text));
    ck_assert_msg(passed, "%s", text);
    nninfer_free(text);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, many_lengths_share_one_build, 2);
    ADD_TEST(suite, a_model_file_names_its_length);
    ADD_TEST(suite, one_call_prepares_a_range_of_rows_and_lengths);
    ADD_TEST(suite, a_large_table_is_on_the_device_once);
    ADD_TEST(suite, buffers_on_the_device_have_no_padding);
}
