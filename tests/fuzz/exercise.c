#include "tests/fuzz/exercise.h"

#include "core/base/random.h"
#include "core/codegen/kernel.h"
#include "core/ir/loop.h"
#include "core/model/shape_cache.h"
#include "core/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>

/* Beyond these, a model would only be slow. */
enum { MAX_OPERATIONS = 1 << 21, MAX_PLANNED_STEPS = 6, MAX_PACKED_BYTES = 1 << 18 };
enum { ROWS = 2 };

nninfer_status fuzz_check(nninfer_status status) {
    bool blames_file = status == NNINFER_ERROR_MODEL || status == NNINFER_ERROR_FILE ||
                       status == NNINFER_ERROR_INPUT || status == NNINFER_ERROR_PLAN ||
                       status == NNINFER_ERROR_MEMORY;
    if (status == NNINFER_OK || (blames_file && *nninfer_error()))
        return status;
    (void)fprintf(stderr, "status %d: '%s'\n", (int)status, nninfer_error());
    abort();
}

static int64_t pick(uint64_t *choice, int64_t count) {
    return (int64_t)(nn_random(choice) * (float)count);
}

/* ---- The reference ---- */

static bool is_small(const nninfer_graph *graph) {
    double operations = 0;
    for (size_t i = 0; i < graph->input_count; i++)
        operations += 8 * (double)graph->inputs[i].info.elements;
    for (size_t i = 0; i < graph->node_count; i++)
        operations += nn_node_operations(&graph->nodes[i]->base);
    for (size_t i = 0; i < graph->node_count; i++) {
        const nn_loop *loop = nn_loop_marks_of(graph->nodes[i]).opens;
        operations *= loop ? (double)nninfer_max(loop->trips.value, 1) : 1;
    }
    return operations <= MAX_OPERATIONS;
}

/* Mostly numbers that are valid indices, and in some runs the extremes of each type. */
static void fill(const nninfer_port *port, void *data, uint64_t *choice) {
    static const double numbers[] = {0, 1, -1, 0.5, 3, -7, 1e30, -1e30};
    int64_t kinds = pick(choice, 2) ? 2 : 8;
    for (int64_t i = 0; i < ROWS * (int64_t)port->elements; i++)
        nninfer_set_real(port->type, data, i, numbers[pick(choice, kinds)]);
}

static void run(nninfer_session *session, nn_arena *arena, uint64_t *choice) {
    const nninfer_model *model = nninfer_session_model(session);
    nninfer_input *inputs = NN_NEW(arena, nninfer_input, nninfer_model_input_count(model));
    const nninfer_port *port = NULL;
    if (!inputs)
        return;
    for (size_t i = 0; (port = nninfer_session_input(session, i)); i++) {
        size_t bytes = ROWS * port->elements * nninfer_type_size(port->type);
        void *data = nn_arena_alloc(arena, bytes, 1);
        if (!data || nninfer_bind_input(session, port->name, port->type, data, bytes))
            return;
        fill(port, data, choice);
        inputs[i] = (nninfer_input){port->type, data, bytes};
    }
    if (nninfer_model_reads_back(model)) {
        fuzz_check(nninfer_run_results(session, inputs, nninfer_model_input_count(model), 1));
        return;
    }
    for (size_t i = 0; (port = nninfer_session_output(session, i)); i++) {
        size_t bytes = ROWS * port->elements * nninfer_type_size(port->type);
        void *data = nn_arena_alloc(arena, bytes, 1);
        if (!data || nninfer_bind_output(session, port->name, port->type, data, bytes))
            return;
    }
    fuzz_check(nninfer_run_bound(session, ROWS));
}

static void run_on_reference(nninfer_model *model, const nninfer_shape *shapes, nn_arena *arena,
                             uint64_t *choice) {
    nninfer_options options = {sizeof options, "reference", .cache_dir = ""};
    nninfer_session *session = NULL;
    if (!fuzz_check(nninfer_open_model(model, &options, &session)) &&
        !fuzz_check(nninfer_reshape(session, shapes, nninfer_model_input_count(model))))
        run(session, arena, choice);
    nninfer_close(session);
}

/* ---- Planning ---- */

static nn_limits pick_device(uint64_t *choice) {
    bool gpu = pick(choice, 2);
    nninfer_device_info device = {.kind = gpu ? NNINFER_DEVICE_GPU : NNINFER_DEVICE_CPU,
                                  .compute_units = gpu ? 80 : 8,
                                  .vector_width = (size_t)4 << pick(choice, 3),
                                  .max_group_size = pick(choice, 4) ? 256 : 12,
                                  .local_bytes = 32 << 10,
                                  .global_bytes = (uint64_t)64 << 30,
                                  .max_buffer_bytes = (uint64_t)16 << 30};
    nn_limits limits = nn_limits_of(&device, gpu);
    limits.target.precision = (nninfer_precision)pick(choice, NNINFER_PRECISION_F16 + 1);
    if (gpu && limits.target.precision != NNINFER_PRECISION_F32)
        limits.target.units = NNINFER_UNIT_MATRIX | NNINFER_UNIT_WARPGROUP;
    return limits;
}

static void generate(nn_arena *arena, const nn_plan *plan, size_t index) {
    nn_kernel kernel;
    nn_text source = {0};
    nninfer_status status =
        nn_kernel_generate(arena, plan, index, (nn_kernel_options){"", ""}, &kernel, &source);
    nn_text_free(&source);
    if (fuzz_check(status))
        return;
    void *weights = kernel.weight_bytes <= MAX_PACKED_BYTES
                        ? nn_arena_alloc(arena, kernel.weight_bytes, 1)
                        : NULL;
    if (weights)
        fuzz_check(nn_kernel_pack(&kernel, weights));
}

static void plan(const nninfer_graph *graph, nn_arena *arena, uint64_t *choice) {
    nn_steps steps;
    nn_plan made;
    if (fuzz_check(nn_steps_make(arena, graph, NULL, 0, &steps)) || steps.count > MAX_PLANNED_STEPS)
        return;
    nn_request request = {.steps = &steps, .limits = pick_device(choice)};
    request.rows = pick(choice, 2) ? 1 : 1000;
    if (fuzz_check(nn_plan_make(arena, &request, &made)))
        return;
    for (size_t i = 0; i < made.region_count; i++)
        generate(arena, &made, i);
}

/* ---- Open sizes ---- */

static const nninfer_shape *pick_shapes(const nninfer_graph *graph, nn_arena *arena,
                                        uint64_t *choice) {
    nninfer_shape *shapes = NN_NEW(arena, nninfer_shape, graph->input_count);
    int64_t length = 1 + pick(choice, 9);
    for (size_t i = 0; shapes && i < graph->input_count; i++) {
        shapes[i] = graph->inputs[i].info.shape;
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] == NNINFER_OPEN_SIZE)
                shapes[i].dims[axis] = length + !pick(choice, 8);
    }
    return shapes;
}

/* The graph that runs for those shapes, or NULL if the model refuses them. */
static const nninfer_graph *graph_for(nninfer_model *model, const nninfer_shape *shapes,
                                      nn_shape_binding **binding) {
    if (!model->shapes)
        return &model->graph;
    return fuzz_check(nn_shape_cache_bind(model, shapes, false, binding))
               ? NULL
               : &(*binding)->bucket->graph;
}

void fuzz_exercise(nninfer_model *model, uint64_t choice) {
    nn_arena arena = {0};
    nn_shape_binding *binding = NULL;
    const nninfer_shape *shapes = pick_shapes(&model->graph, &arena, &choice);
    const nninfer_graph *graph = shapes ? graph_for(model, shapes, &binding) : NULL;
    if (graph && is_small(graph))
        run_on_reference(model, shapes, &arena, &choice);
    if (graph && pick(&choice, 3) == 0) /* it takes longer than all the rest */
        plan(graph, &arena, &choice);
    nn_shape_binding_free(binding);
    nn_arena_free(&arena);
}
