#include "tests/random/trial.h"

#include "core/api/internal.h"
#include "core/api/run.h"
#include "core/api/session.h"
#include "core/base/error.h"
#include "core/ir/open.h"
#include "tests/random/oracle.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a call with more rows, only these many are judged: those at its ends, and some between. */
enum { JUDGED_ROWS = 24, CALL_ELEMENTS = 1 << 20 };

typedef struct {
    uint64_t state;
    recipe recipe;
    nninfer_options options;
    nn_overrides overrides;
    bool halves, saves, forces;
    size_t planned_rows, rows;
    nninfer_model *model;
    nninfer_session *session;
    oracle written;
    const setup *given;
} trial;

/* ---- The way to run ---- */

static nn_overrides draw_overrides(uint64_t *state) {
    nn_overrides made = {.guard = one_in(state, 2), .staged = one_in(state, 6)};
    if (one_in(state, 5)) {
        made.device.shape = NN_CPU_SHAPE;
        made.device.vector = ONE_OF(state, int, 4, 8, 16);
    } else if (one_in(state, 2)) {
        made.device.shape = NN_GPU_SHAPE;
        made.device.max_items = ONE_OF(state, int, 1, 12, 32, 64, 128, 224, 256, 896);
        made.device.built_limit = ONE_OF(state, int, 0, 0, 0, 0, 0, 0, 12, 224);
        made.device.compute_units = ONE_OF(state, int, 0, 1, 7, 132);
    }
    if (made.device.shape == NN_GPU_SHAPE || one_in(state, 4))
        made.device.local_bytes = ONE_OF(state, int64_t, 32 << 10, 48 << 10);
    if (one_in(state, 6))
        made.max_slice_rows = draw_size(state, 20);
    if (one_in(state, 8))
        made.device.max_buffer_bytes = ONE_OF(state, int64_t, 32 << 10, 128 << 10);
    return made;
}

static void draw_way(trial *test) {
    uint64_t *state = &test->state;
    test->options.strategy = (nninfer_strategy)below(state, 3);
    test->options.precision =
        ONE_OF(state, nninfer_precision, 0, 0, 0, 0, 0, NNINFER_PRECISION_TF32,
               NNINFER_PRECISION_F16, NNINFER_PRECISION_F16);
    test->overrides = draw_overrides(state);
    test->halves = one_in(state, 8);
    test->saves = one_in(state, 3) && test->recipe.theme != OPEN_LENGTHS;
    test->forces = one_in(state, 2);
    test->planned_rows = ONE_OF(state, size_t, 1, 1, 2, 5, 16, 37, 128, 1000, 20000);
    test->options.resident =
        one_in(state, 2) && test->planned_rows == 1 && !test->overrides.device.shape;
}

/* The planner would seldom choose some stages for values as small as these. */
static void force_stage(trial *test) {
    const nninfer_graph *graph = &test->session->shape->specialization->model->graph;
    size_t first = (size_t)below(&test->state, (int64_t)graph->node_count);
    for (size_t i = 0; i < graph->node_count; i++) {
        const nninfer_stage *const *stages =
            graph->nodes[(first + i) % graph->node_count]->base.type->stages;
        int64_t count = 0;
        while (stages && stages[count])
            count++;
        if (count == 0 || (count == 1 && stages[0]->variants < 2))
            continue;
        const nninfer_stage *stage = test->overrides.only_stage =
            stages[below(&test->state, count)];
        test->overrides.only_variant = (int)below(&test->state, stage->variants);
        return;
    }
}

static void describe(const trial *test) {
    const nn_overrides *with = &test->overrides;
    (void)fprintf(
        stderr,
        "  %zu rows, planned for %zu; strategy %d, precision %d, pinned %d, halves %d, "
        "saved %d, open %d, resident %d\n"
        "  shape %d, vector %d, items %d, built limit %d, units %d, local %d, buffer %d, slice %d, "
        "guard %d, staged %d, stage %s %d\n",
        test->rows, test->planned_rows, test->options.strategy, test->options.precision,
        test->recipe.pinned, test->halves, test->saves, test->recipe.theme == OPEN_LENGTHS,
        test->options.resident, with->device.shape, with->device.vector, with->device.max_items,
        with->device.built_limit, with->device.compute_units, (int)with->device.local_bytes,
        (int)with->device.max_buffer_bytes, (int)with->max_slice_rows, with->guard, with->staged,
        with->only_stage ? with->only_stage->name : "any", with->only_variant);
    oracle_print(&test->written, stderr);
    (void)fflush(stderr);
}

/* ---- The model ---- */

typedef struct {
    nn_source base;
    recipe recipe;
    nn_symbols symbols[MAX_PORTS];
} open_source;

static nninfer_status build_member(nn_source *source, nninfer_graph *graph,
                                   const nninfer_shape *shapes,
                                   const nninfer_model_options *options) {
    recipe sized = ((open_source *)source)->recipe;
    memcpy(sized.shapes, shapes, sized.input_count * sizeof *shapes);
    nn_graph_open_sizes(graph, 0);
    draw_graph(graph, &sized);
    return graph->status;
}

static void free_nothing(nn_source *source) {}

static void build(nninfer_graph *graph, void *user) {
    const recipe *from = user;
    if (from->theme == OPEN_LENGTHS)
        nn_graph_open_sizes(graph, 0);
    draw_graph(graph, from);
    open_source *source =
        from->theme == OPEN_LENGTHS ? nn_graph_alloc(graph, 1, sizeof *source) : NULL;
    if (!source)
        return;
    *source = (open_source){{build_member, free_nothing, source->symbols}, *from};
    for (size_t i = 0; i < from->input_count; i++)
        source->symbols[i].of[0] = "";
    graph->source = &source->base;
}

static nninfer_status make_model(trial *test) {
    nninfer_model_options options = {.size = sizeof options, .half_tensors = test->halves};
    nninfer_model_release(test->model);
    NN_TRY(nninfer_model_build("random", build, &test->recipe, test->saves ? NULL : &options,
                               &test->model));
    if (!test->saves)
        return NNINFER_OK;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/model.yaml", test->given->folder);
    NN_TRY(nninfer_model_save(test->model, path));
    nninfer_model_release(test->model);
    test->model = NULL;
    return nninfer_model_load(path, &options, &test->model);
}

/* ---- The session ---- */

static nninfer_status resize(trial *test) {
    if (test->given->verbose)
        describe(test);
    NN_TRY(nninfer_reshape(test->session, test->recipe.shapes, test->recipe.input_count));
    test->given->counts->padded += nn_session_padding(test->session) != NULL;
    return nninfer_prepare(test->session, test->planned_rows);
}

static nninfer_status reopen(trial *test) {
    nninfer_close(test->session);
    test->session = NULL;
    return nn_session_open(test->model, &test->options, &test->overrides, &test->session);
}

static nninfer_status prepare(trial *test) {
    NN_TRY(reopen(test));
    nninfer_status status = NNINFER_ERROR_PLAN;
    for (int tries = test->forces && test->session->compiler->devices.count ? 8 : 0;
         tries && status == NNINFER_ERROR_PLAN; tries--) {
        force_stage(test);
        NN_TRY(reopen(test));
        status = resize(test);
    }
    if (status != NNINFER_ERROR_PLAN)
        return status;
    test->overrides.only_stage = NULL;
    NN_TRY(reopen(test));
    return resize(test);
}

/* Only what was told to fuse, or given small buffers, may fail to fit. */
static nninfer_status open_session(trial *test) {
    NN_TRY(make_model(test));
    nninfer_status status = prepare(test);
    if (status != NNINFER_ERROR_PLAN)
        return status;
    if (test->options.strategy == NNINFER_STRATEGY_FUSED)
        test->options.strategy = NNINFER_STRATEGY_AUTO;
    else if (test->recipe.pinned)
        test->recipe.pinned = false;
    else if (test->overrides.device.max_buffer_bytes)
        test->overrides.device.max_buffer_bytes = 0;
    else
        return status;
    return open_session(test);
}

/* ---- Calls ---- */

static size_t row_bytes(const nninfer_port *port) {
    return port->elements * nninfer_type_size(port->type);
}

static void fill(uint64_t *state, const nninfer_port *port, size_t rows, void *data) {
    for (size_t i = 0; i < rows * port->elements; i++) {
        double random = 4 * nn_random(state) - 2;
        if (!nn_is_real(port->type))
            random = port->type == NNINFER_BOOL ? random > -1 : 3 * random;
        nninfer_set_real(port->type, data, (int64_t)i, random);
    }
}

static nninfer_status judge_row(trial *test, void *const *ports, size_t index) {
    const nninfer_graph *graph = &test->written.graph;
    row got = {.reduced = test->options.precision && test->session->compiler->devices.count,
               .halves = test->halves};
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++)
        *(i < graph->input_count ? &got.inputs[i] : &got.outputs[i - graph->input_count]) =
            (const char *)ports[i] + index * row_bytes(nn_session_port(test->session, i));
    bool judged = false;
    nninfer_status status = oracle_judge(&test->written, &got, &judged);
    test->given->counts->rows++;
    test->given->counts->unjudged_rows += !judged;
    if (status != NNINFER_OK)
        nn_error_context("row %zu", index);
    return status;
}

/* In some calls one row holds a NaN, which must reach what it should, and no other row. */
static nninfer_status run_and_judge(trial *test, void *const *ports) {
    const nninfer_port *first = nn_session_port(test->session, 0);
    size_t rows = test->rows, spoilt = (size_t)below(&test->state, 4 * (int64_t)rows);
    for (size_t i = 0; i < test->recipe.input_count; i++)
        fill(&test->state, nn_session_port(test->session, i), rows, ports[i]);
    if (spoilt < rows)
        nninfer_set_real(first->type, ports[0],
                         (int64_t)(spoilt * first->elements) +
                             below(&test->state, (int64_t)first->elements),
                         NAN);
    NN_TRY(nn_session_run(test->session, ports, rows));
    for (size_t i = 0; i < rows; i++) {
        bool chosen = i < 2 || i + 4 > rows || (i + 1 >= spoilt && i <= spoilt + 1) ||
                      below(&test->state, (int64_t)rows) < JUDGED_ROWS;
        if (chosen && (i != spoilt || test->written.nan_settled))
            NN_TRY(judge_row(test, ports, i));
    }
    return NNINFER_OK;
}

/* Each port has a block of its own, so that a sanitizer sees where it ends. */
static nninfer_status call(trial *test, size_t rows) {
    const nninfer_graph *graph = &test->written.graph;
    size_t count = graph->input_count + graph->output_count, elements = 1;
    void *ports[2 * MAX_PORTS] = {0};
    for (size_t i = 0; i < count; i++) {
        const nninfer_port *port = nn_session_port(test->session, i);
        if (!nninfer_shape_equal(&port->shape, &nn_graph_port(graph, i)->info.shape))
            return NN_FAIL(NNINFER_ERROR_MODEL, "'%s' has another shape than written", port->name);
        elements += port->elements;
    }
    int64_t most = nninfer_min(test->given->most_rows, CALL_ELEMENTS / (int64_t)elements);
    test->rows = (size_t)nninfer_min((int64_t)rows, most);
    bool made = true;
    for (size_t i = 0; i < count; i++)
        made &=
            (ports[i] = calloc(test->rows, row_bytes(nn_session_port(test->session, i)))) != NULL;
    nninfer_status status = made ? run_and_judge(test, ports) : NN_OUT_OF_MEMORY();
    for (size_t i = 0; i < count; i++)
        free(ports[i]);
    return status;
}

/* Lengths that were equal mostly stay so, and near enough to share kernels. */
static nninfer_status change_lengths(trial *test) {
    int64_t change = below(&test->state, 7) - 3;
    for (size_t i = 0; i < test->recipe.input_count; i++) {
        int64_t *length = &test->recipe.shapes[i].dims[0];
        *length = nninfer_max(1, *length + change + one_in(&test->state, 10));
    }
    oracle_free(&test->written);
    NN_TRY(oracle_make(&test->recipe, &test->written));
    return resize(test);
}

static nninfer_status run(trial *test) {
    NN_TRY(oracle_make(&test->recipe, &test->written));
    NN_TRY(open_session(test));
    if (test->session->compiler->devices.count == 0)
        return call(test, 3);
    NN_TRY(call(test, test->planned_rows));
    NN_TRY(call(test, (size_t)draw_size(&test->state, 300)));
    if (test->recipe.theme != OPEN_LENGTHS)
        return NNINFER_OK;
    nninfer_status status = change_lengths(test);
    bool may_not_fit = test->options.strategy == NNINFER_STRATEGY_FUSED || test->recipe.pinned ||
                       test->overrides.only_stage || test->overrides.device.max_buffer_bytes;
    if (status == NNINFER_ERROR_PLAN && may_not_fit)
        return NNINFER_OK;
    return status ? status : call(test, (size_t)draw_size(&test->state, 40));
}

static void count(const trial *test) {
    const nninfer_graph *graph = &test->session->shape->specialization->model->graph;
    bool rewritten = false;
    for (size_t i = 0; i < graph->value_count; i++)
        rewritten |= graph->values[i]->replacement != NULL;
    test->given->counts->rewritten += rewritten;
    test->given->counts->saved += test->saves;
    test->given->counts->forced += test->overrides.only_stage != NULL;
    test->given->counts->resident += test->options.resident &&
                                     test->session->compiler->devices.count &&
                                     nninfer_check_resident(test->session, 1) == NNINFER_OK;
}

static nn_context held;

static void hold_device(const nninfer_session *session) {
    if (held.device || !session || !session->shape || !session->shape->batches ||
        !session->shape->batches->dispatch)
        return;
    held.device = session->shape->batches->dispatch->executable->context->device;
    (void)nn_context_open(&held, NULL);
}

void trial_release_device(void) { nn_context_close(&held); }

bool trial_run(uint64_t seed, const setup *given) {
    trial test = {.state = ~seed,
                  .recipe = draw_recipe(seed),
                  .options = {.size = sizeof test.options, .device = given->device},
                  .given = given};
    draw_way(&test);
    bool passed = run(&test) == NNINFER_OK;
    if (passed)
        count(&test);
    else
        (void)fprintf(stderr, "seed %" PRIu64 " FAILED: %s\n", seed, nninfer_error());
    if (!passed && !given->verbose)
        describe(&test);
    hold_device(test.session);
    nninfer_close(test.session);
    nninfer_model_release(test.model);
    oracle_free(&test.written);
    return passed;
}
