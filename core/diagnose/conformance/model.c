/* A trial's model. The layers around the one under test are the harness's own, so that it works
 * with any library and no rewrite removes them. */
#include "core/model/model.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/diagnose/conformance/relay.cl.h"
#include "core/diagnose/conformance/trial.h"
#include "core/diagnose/written.h"

#include <string.h>

enum { MAX_UNLINKED = 256 };

static const char *plan_relay(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count, 0, 1, plan);
    return NULL;
}

static nninfer_status copy(const nninfer_node *node, const void *const *inputs, void *output) {
    memcpy(output, inputs[0], nn_value_bytes(node->output));
    return NNINFER_OK;
}

static const nninfer_layer_type relay_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "conformance_relay",
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){"relay", relay_cl, .plan = plan_relay}, NULL},
    .reference = copy,
};

static double scale(const nninfer_node *node, const double *x) { return x[0] * x[1]; }

/* Folded into a stage's store, it shows a vector that is stored across the end of a line. */
static const nninfer_layer_type scale_type = {
    .size = sizeof(nninfer_layer_type),
    .name = "conformance_scale",
    .operands = (const nninfer_operand[]){{"x"}, {"factor"}, {0}},
    .map = {"x * factor", .evaluate = scale},
};

static const nninfer_value *add_scale(nninfer_graph *graph, const nninfer_value *x) {
    if (!x || x->type != NNINFER_FLOAT32)
        return x;
    nninfer_shape line = {x->shape.rank > 0, {nninfer_width(x)}};
    const nninfer_value *factors = nninfer_add_random(graph, &line, 9, 0.5F, 1.5F);
    return nninfer_add_node(graph, scale_type.name, NNINFER_INPUTS(x, factors), NULL);
}

static const nninfer_value *add_sample(nninfer_graph *graph, const nninfer_layer_type *type,
                                       const nninfer_value *x) {
    if (!x)
        return NULL;
    if (type->sample)
        return type->sample(graph, x);
    const nninfer_value *inputs[NN_MAX_MAP_OPERANDS] = {x};
    size_t count = (size_t)nninfer_min((int64_t)nn_operand_count(type), NN_MAX_MAP_OPERANDS);
    for (size_t i = 1; i < count; i++)
        inputs[i] = nninfer_add_random(graph, &x->shape, i, -2, 2);
    return nninfer_add_node(graph, type->name, inputs, count, NULL);
}

static void build(nninfer_graph *graph, void *user) {
    const trial *test = user;
    const nninfer_value *x = nninfer_add_input(graph, "x", NNINFER_FLOAT32, &test->shape);
    if (test->position == TRIAL_IN_CHAIN)
        x = nninfer_add_node(graph, scale_type.name,
                             NNINFER_INPUTS(x, nninfer_add_scalar(graph, 2)), NULL);
    for (size_t i = 0; i < test->type_count; i++) {
        const nninfer_layer_type *type = test->types[i];
        graph->author = type;
        const nninfer_value *first = add_sample(graph, type, x);
        graph->author = NULL;
        for (size_t k = 0; k < nn_result_count(type); k++) {
            const nninfer_value *y = nninfer_output_of(first, k);
            char name[256];
            nn_format(name, sizeof name, k ? "%s.%s" : "%s", type->name,
                      nninfer_results_of(type)[k].name);
            if (type->stages && k == 0)
                y = add_scale(graph, y);
            if (type->stages && test->position != TRIAL_ALONE)
                y = nninfer_add_node(graph, relay_type.name, &y, 1, NULL);
            nninfer_add_output(graph, name, y);
        }
    }
}

static bool is_linked(const nninfer_layer_type *type) {
    size_t index = 0;
    while (nn_descriptor_at(index) && nn_descriptor_at(index) != type)
        index++;
    return nn_descriptor_at(index) != NULL;
}

/* A stage that a rewrite replaces never runs, so rewrites are judged apart from kernels. */
static nninfer_status check_rewrites(const nninfer_graph *graph) {
    enum { ROWS = 3 };
    nn_arena arena = {0};
    nn_steps steps;
    nn_rewrite_verdict verdict = {0};
    nninfer_status status = nn_steps_make(&arena, graph, NULL, 0, &steps);
    void **ports = status ? NULL : nn_ports_make(&arena, &steps, ROWS, NULL);
    status = ports ? nn_judge_rewrites(graph, ports, ROWS, &verdict) : NNINFER_ERROR_MEMORY;
    nn_arena_free(&arena);
    if (status || !verdict.node)
        return status;
    return NN_FAIL(NNINFER_ERROR_MODEL, "a rewrite changed the result of %s, with an error of %.2g",
                   verdict.node->base.type->name, verdict.error);
}

nninfer_status trial_build(const trial *test, nninfer_model **model) {
    const nninfer_layer_type *types[MAX_UNLINKED + 3] = {&relay_type, &scale_type};
    size_t unlinked = 0;
    for (const nninfer_layer_type *const *type = test->all; *type; type++) {
        if (is_linked(*type))
            continue;
        if (unlinked == MAX_UNLINKED)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT, "there are too many layer types");
        types[2 + unlinked++] = *type;
    }
    nninfer_model_options options = {.size = sizeof options, .layer_types = types};
    NN_TRY(nninfer_model_build("conformance", build, (void *)test, &options, model));
    return (*model)->graph.written.differs ? check_rewrites(&(*model)->graph) : NNINFER_OK;
}
