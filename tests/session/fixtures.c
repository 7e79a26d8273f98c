#include "tests/session/fixtures.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_KEPT = 256, MAX_PORTS = 4 };

static struct {
    nninfer_model *model;
    nninfer_session *session;
    json_t *report;
} kept[MAX_KEPT];
static size_t kept_count;

static size_t keep(void) {
    ck_assert_uint_lt(kept_count, MAX_KEPT);
    return kept_count++;
}

const nninfer_value *add_dense(nninfer_graph *graph, const char *name, nninfer_strategy pin,
                               const nninfer_value *x, int64_t units, const char *activation) {
    if (!x)
        return NULL;
    int64_t inputs = nninfer_width(x);
    uint64_t seed = (uint64_t)(inputs * 7919 + units + name[strlen(name) - 1]);
    float range = sqrtf(6 / (float)inputs);
    nninfer_begin_layer(graph, name, pin);
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){2, {units, inputs}}, seed, -range, range);
    const nninfer_value *bias =
        nninfer_add_random(graph, &(nninfer_shape){1, {units}}, ~seed, -0.5F, 0.5F);
    x = nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                         NNINFER_SETTINGS({.name = "units", .number = (double)units}));
    return activation ? nninfer_add_node(graph, activation, NNINFER_INPUTS(x), NULL) : x;
}

static const nninfer_value *add_vector(nninfer_graph *graph, const char *name, int64_t width) {
    return nninfer_add_input(graph, name, NNINFER_FLOAT32, &(nninfer_shape){1, {width}});
}

nninfer_model *build_model(void (*build)(nninfer_graph *, void *), void *user,
                           const nninfer_layer_type *plugin) {
    const nninfer_layer_type *types[] = {plugin, NULL};
    nninfer_model_options options = {.size = sizeof options, .layer_types = types};
    nninfer_model **model = &kept[keep()].model;
    ASSERT_OK(nninfer_model_build("test", build, user, &options, model));
    return *model;
}

static void add_mlp(nninfer_graph *graph, void *user) {
    const mlp_spec *spec = user;
    const char *activation = spec->activation ? spec->activation : "relu";
    const nninfer_value *x = add_vector(graph, "x", spec->widths[0]);
    for (size_t i = 1; spec->widths[i]; i++)
        x = add_dense(graph, test_format("fc%zu", i), spec->pins[i - 1], x, spec->widths[i],
                      spec->widths[i + 1] ? activation : NULL);
    nninfer_add_output(graph, "y", x);
}

nninfer_model *build_mlp(const mlp_spec *spec) {
    return build_model(add_mlp, (void *)spec, spec->plugin);
}

static void add_branching(nninfer_graph *graph, void *user) {
    const nninfer_strategy any = NNINFER_STRATEGY_AUTO;
    const nninfer_value *a = add_vector(graph, "a", 13), *b = add_vector(graph, "b", 6);
    const nninfer_value *embedded = add_dense(graph, "embed", any, a, 29, "tanh");
    nninfer_begin_layer(graph, "join", any);
    const nninfer_value *joined =
        nninfer_add_node(graph, "concat", NNINFER_INPUTS(embedded, b), NULL);
    const nninfer_value *inner = add_dense(graph, "inner", any, joined, 35, "relu");
    nninfer_begin_layer(graph, "skip", any);
    const nninfer_value *sum = nninfer_add_node(graph, "add", NNINFER_INPUTS(joined, inner), NULL);
    const nninfer_value *gate = add_dense(graph, "gate", any, sum, 29, "sigmoid");
    nninfer_begin_layer(graph, "gated", any);
    const nninfer_value *gated =
        nninfer_add_node(graph, "mul", NNINFER_INPUTS(gate, embedded), NULL);
    nninfer_add_output(graph, "features", sum);
    nninfer_add_output(graph, "classes", add_dense(graph, "head", any, gated, 5, "softmax"));
}

nninfer_model *build_branching(void) { return build_model(add_branching, NULL, NULL); }

const char *pocl_device(bool on_caller) {
    size_t count = 0;
    ASSERT_OK(nninfer_device_count(&count));
    for (size_t i = 0; i < count; i++) {
        const nninfer_device_info *device = nninfer_device_at(i);
        if (strstr(device->platform, "Portable Computing") && device->runs_on_caller == on_caller)
            return test_format("%zu", i);
    }
    ck_abort_msg("PoCL's %s device is missing", on_caller ? "calling-thread" : "threaded");
    return NULL;
}

nninfer_session *open_session(nninfer_model *model, const char *device, nninfer_strategy strategy,
                              const nn_overrides *overrides) {
    nninfer_options options = {.size = sizeof options, .device = device, .strategy = strategy};
    nninfer_session **session = &kept[keep()].session;
    ASSERT_OK(nn_session_open(model, &options, overrides, session));
    return *session;
}

static nninfer_session *open_reference(nninfer_model *model) {
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *reference = NULL;
    ASSERT_OK(nninfer_open_model(model, &options, &reference));
    return reference;
}

batch make_batch(nninfer_model *model, size_t rows) {
    batch data = {.rows = rows, .output_count = rows * nninfer_model_output(model, 0)->elements};
    data.input = test_random(rows * nninfer_model_input(model, 0)->elements, rows);
    data.output = test_alloc(data.output_count, sizeof(float));
    data.expected = test_alloc(data.output_count, sizeof(float));
    nninfer_session *reference = open_reference(model);
    ASSERT_OK(nninfer_run(reference, data.input, data.expected, rows));
    nninfer_close(reference);
    return data;
}

void bind_batch(nninfer_session *session, const batch *data) {
    size_t inputs = data->rows * nninfer_session_input(session, 0)->elements;
    ASSERT_OK(
        nninfer_bind_input(session, NULL, NNINFER_FLOAT32, data->input, inputs * sizeof(float)));
    ASSERT_OK(nninfer_bind_output(session, NULL, NNINFER_FLOAT32, data->output,
                                  data->output_count * sizeof(float)));
}

void assert_batch_right(const batch *data) {
    double error = test_relative_error(data->output, data->expected, data->output_count);
    ck_assert_msg(error < 1e-5, "%zu rows are off by %g", data->rows, error);
}

static void run_seeded(nninfer_session *session, size_t rows, nninfer_output *outputs) {
    const nninfer_model *model = nninfer_session_model(session);
    size_t input_count = nninfer_model_input_count(model);
    size_t output_count = nninfer_model_output_count(model);
    nninfer_input inputs[MAX_PORTS];
    for (size_t i = 0; i < input_count; i++) {
        size_t count = rows * nninfer_model_input(model, i)->elements;
        inputs[i] = (nninfer_input){.data = test_random(count, rows + i), .bytes = count * 4};
    }
    for (size_t i = 0; i < output_count; i++) {
        size_t count = rows * nninfer_model_output(model, i)->elements;
        outputs[i] = (nninfer_output){.data = test_alloc(count, 4), .bytes = count * 4};
    }
    ASSERT_OK(nninfer_run_tensors(session, inputs, input_count, outputs, output_count, rows));
}

void assert_matches_reference(nninfer_session *session, size_t rows) {
    nninfer_output got[MAX_PORTS] = {0}, expected[MAX_PORTS] = {0};
    nninfer_session *reference = open_reference(session->shape->specialization->whole);
    run_seeded(reference, rows, expected);
    nninfer_close(reference);
    run_seeded(session, rows, got);
    for (size_t i = 0; i < MAX_PORTS && got[i].data; i++)
        assert_batch_right(&(batch){rows, got[i].bytes / 4, NULL, got[i].data, expected[i].data});
}

const nn_executable *executable_for(nninfer_session *session, size_t rows) {
    nn_batch_state *found = NULL;
    ASSERT_OK(nn_shape_state_batch(session->shape, rows, &found));
    return found->dispatch->executable;
}

static cl_device_id pocl_id(bool on_caller) {
    const nn_device *devices = NULL;
    size_t count = 0;
    ASSERT_OK(nn_devices(&devices, &count));
    return devices[strtoul(pocl_device(on_caller), NULL, 10)].id;
}

cl_context own_context(void) {
    const cl_device_id ids[] = {pocl_id(true), pocl_id(false)};
    cl_context context = clCreateContext(NULL, 2, ids, NULL, NULL, NULL);
    ck_assert_ptr_nonnull(context);
    return context;
}

cl_command_queue own_queue(cl_context context, cl_command_queue_properties properties) {
    cl_command_queue queue = clCreateCommandQueue(context, pocl_id(false), properties, NULL);
    ck_assert_ptr_nonnull(queue);
    return queue;
}

json_t *parse_report(char *text) {
    json_t *report = kept[keep()].report = json_loads(text, 0, NULL);
    ck_assert_msg(report != NULL, "not JSON: %.200s", text);
    nninfer_free(text);
    return report;
}

bool log_event(const nninfer_event *event, void *user) {
    event_log *log = user;
    if (log->count == COUNT_OF(log->events))
        return false;
    log->events[log->count++] = *event;
    return log->count != log->cancel_at;
}

size_t count_events(const event_log *log, nninfer_event_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++)
        count += log->events[i].kind == kind;
    return count;
}
