/* Open sizes: one model and one session take many lengths, with few kernels. */
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <stdio.h>

enum { ROWS = 3, MAX_PORTS = 12 };

/* Input i takes length i for its open sizes, or the last that is listed. */
#define LENGTHS(...) ((const int64_t[]){__VA_ARGS__, 0})

static nninfer_status reshape(nninfer_session *session, const int64_t *lengths) {
    const nninfer_model *model = nninfer_session_model(session);
    nninfer_shape shapes[MAX_PORTS];
    for (size_t i = 0; i < nninfer_model_input_count(model); i++, lengths += lengths[1] != 0) {
        shapes[i] = nninfer_model_input(model, i)->shape;
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] == NNINFER_OPEN_SIZE)
                shapes[i].dims[axis] = *lengths;
    }
    return nninfer_reshape(session, shapes, nninfer_model_input_count(model));
}

static size_t bytes_of(const nninfer_port *port) {
    return ROWS * port->elements * nninfer_type_size(port->type);
}

/* Binds seeded inputs, whose integers are 1 or 2, and room for the outputs. */
static void **bind_ports(nninfer_session *session) {
    void **ports = (void **)test_alloc(MAX_PORTS, sizeof(void *));
    for (size_t i = 0; i < session->shape->specialization->steps.port_count; i++) {
        const nninfer_port *port = nn_session_port(session, i);
        const float *random = test_random(ROWS * port->elements, i + 1);
        ports[i] = test_alloc(bytes_of(port), 1);
        if (i >= session->shape->specialization->steps.input_count) {
            ASSERT_OK(
                nninfer_bind_output(session, port->name, port->type, ports[i], bytes_of(port)));
            continue;
        }
        for (size_t k = 0; k < ROWS * port->elements; k++)
            nninfer_set_real(port->type, ports[i], (int64_t)k,
                             random[k] + (port->type == NNINFER_FLOAT32 ? 0.0 : 2.0));
        ASSERT_OK(nninfer_bind_input(session, port->name, port->type, ports[i], bytes_of(port)));
    }
    return ports;
}

/* The reference always runs the graph for the exact length. */
static void assert_exact(const nninfer_session *session, void *const *got) {
    nninfer_session *exact =
        open_session(session->compiler->model, "reference", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_reshape(exact, session->sizing->shapes,
                              session->shape->specialization->steps.input_count));
    ck_assert(!exact->shape->specialization->model->graph.padded);
    void **expected = bind_ports(exact);
    ASSERT_OK(nninfer_run_bound(exact, ROWS));
    for (size_t i = exact->shape->specialization->steps.input_count;
         i < exact->shape->specialization->steps.port_count; i++) {
        const nninfer_port *port = nn_session_port(exact, i);
        ck_assert_msg(port->type == NNINFER_FLOAT32
                          ? test_relative_error(got[i], expected[i], ROWS * port->elements) < 1e-5
                          : !memcmp(got[i], expected[i], bytes_of(port)),
                      "'%s' is wrong for rows of %s", port->name,
                      nninfer_shape_text(session->sizing->shapes).text);
    }
}

static void assert_right(nninfer_session *session, const int64_t *lengths) {
    ASSERT_OK(reshape(session, lengths));
    void **got = bind_ports(session);
    ASSERT_OK(nninfer_run_bound(session, ROWS));
    assert_exact(session, got);
}

static bool count_compiles(const nninfer_event *event, void *count) {
    *(size_t *)count += event->kind == NNINFER_EVENT_COMPILE;
    return true;
}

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

#define SEQUENCE "in x f32[batch,n,2]; zero i64[1] 0; one i64[1] 1; s = Shape x; n = Gather s,one;"

/* What stands in the way of padding 5 to 8, or NULL if nothing does. */
static const struct {
    const char *nodes, *obstacle;
} proofs[] = {
    {"y = Relu x", NULL},
    {"y = Flatten x", NULL},
    {"k i64[1] 3; y = Slice x,one,k,one", NULL},
    {"r = Range zero,n,one; f = Cast r to=1; u = Unsqueeze f,one; y = Add x,u", NULL},
    {"r = Range zero,n,one; y = Gather x,r axis=1", NULL},
    {"f = Cast n to=1; y = Div x,f", "'at_y' (div)"},
    {"k i64[1] 6; q = Div n,k; f = Cast q to=1; y = Add x,f", "'at_y' (add)"},
    {"k i64[1] -1; r = Range n,zero,k; f = Cast r to=1; u = Unsqueeze f,one; y = Add x,u", "(add)"},
    {"k i64[1] -1; e i64[1] -1e18; y = Slice x,k,e,one,k", "'at_y' (slice)"},
    {"y = Concat x,x axis=1", "'at_y' (concat)"},
    {"t = Transpose x perm=[0,2,1]; y = Flatten t", "'at_y' (reshape)"},
    {"f = Flatten x; y = Softmax f", "'at_y' (softmax)"},
    {"w f32[1,2,3]; t = Transpose x perm=[0,2,1]; y = Conv t,w", "cannot ignore padding"},
    {"y = Identity n", "(copy)"},
};

START_TEST(padding_is_used_only_where_it_is_proved_right) {
    nninfer_model *model = load_onnx(test_format(SEQUENCE "%s; out y", proofs[_i].nodes), NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(reshape(session, LENGTHS(5)));
    ck_assert_int_eq(session->shape->specialization->model->graph.padded, !proofs[_i].obstacle);
    if (proofs[_i].obstacle)
        ASSERT_CONTAINS(session->sizing->why_exact, proofs[_i].obstacle);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_model_that_cannot_be_padded_is_right_and_says_so) {
    nninfer_model *model = load_onnx(SEQUENCE "f = Cast n to=1; y = Div x,f; out y", NULL);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
    char *text = NULL;
    assert_right(session, LENGTHS(5));
    assert_right(session, LENGTHS(6));
    ASSERT_OK(nninfer_explain(session, ROWS, false, &text));
    ASSERT_CONTAINS(json_string_value(json_object_get(parse_report(text), "lengths")),
                    "only these sizes, because the layer 'at_y'");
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
    ADD_LOOP_TEST(suite, padding_is_used_only_where_it_is_proved_right, COUNT_OF(proofs));
    ADD_TEST(suite, a_model_that_cannot_be_padded_is_right_and_says_so);
    ADD_TEST(suite, a_model_file_names_its_length);
    ADD_TEST(suite, a_large_table_is_on_the_device_once);
    ADD_TEST(suite, buffers_on_the_device_have_no_padding);
}
