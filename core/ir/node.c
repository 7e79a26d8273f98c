/* Adding a node: its inputs are checked, its shape inferred, and constants are evaluated. */
#include "core/base/error.h"
#include "core/ir/constant.h"
#include "core/ir/conversion.h"
#include "core/ir/infer_sizes.h"
#include "core/ir/open.h"
#include "core/ir/settings.h"

static nninfer_status check_inputs(const nninfer_node *node) {
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    size_t count = nn_operand_count(node->type);
    if (node->input_count > count && !(operands[count - 1].flags & NNINFER_OPERAND_REPEATED))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s takes at most %zu input%s, not %zu",
                       node->type->name, count, count == 1 ? "" : "s", node->input_count);
    if (node->input_count > NN_MAX_NODE_INPUTS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a layer has at most %d inputs", NN_MAX_NODE_INPUTS);
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_operand *operand = &operands[i < count ? i : count - 1];
        const nninfer_value *input = node->inputs[i];
        if (!input && !(operand->flags & NNINFER_OPERAND_OPTIONAL))
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s lacks its input '%s'", node->type->name,
                           operand->name);
        if (input && !input->data && (operand->flags & NNINFER_OPERAND_WEIGHT))
            return NN_FAIL(NNINFER_ERROR_MODEL, "the %s of %s must be a constant", operand->name,
                           node->type->name);
    }
    return NNINFER_OK;
}

static nninfer_status broadcast_operands(const nninfer_node *node, nninfer_shape *shape) {
    const nninfer_layer_type *type = node->type;
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        if (!nn_is_real(input->type) && !type->map.evaluate_integers)
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s takes float32, not %s", type->name,
                           nninfer_type_name(input->type));
        if (input->type != node->inputs[0]->type && !type->infer)
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s cannot mix %s and %s", type->name,
                           nninfer_type_name(node->inputs[0]->type),
                           nninfer_type_name(input->type));
        if (!nninfer_shape_broadcast(shape, &input->shape))
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s cannot combine the shapes %s and %s",
                           type->name, nninfer_shape_text(shape).text,
                           nninfer_shape_text(&input->shape).text);
    }
    return NNINFER_OK;
}

/* `type` and `shape` have an entry for each output. */
static nninfer_status infer(const nninfer_node *node, nninfer_type *type, nninfer_shape *shape) {
    NN_TRY(check_inputs(node));
    const nninfer_value *first = node->inputs[0];
    for (size_t i = 0; i < node->output_count; i++) {
        type[i] = first->type;
        shape[i] = first->shape;
    }
    if (nn_is_map(node->type))
        NN_TRY(broadcast_operands(node, shape));
    if (node->type->infer)
        NN_TRY(node->type->infer(node, type, shape));
    for (size_t i = 1; i < node->output_count; i++)
        if ((nninfer_shape_count(&shape[i]) == 0) != (nninfer_shape_count(shape) == 0))
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s cannot leave only some of its outputs empty",
                           node->type->name);
    if (node->type->view && (*type != first->type || nninfer_shape_count(shape) != first->count))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s cannot turn the shape %s into %s", node->type->name,
                       nninfer_shape_text(&first->shape).text, nninfer_shape_text(shape).text);
    return NNINFER_OK;
}

/* A type may check each of a constant's integers, as it does indices. */
static double constant_integers(const nninfer_node *node) {
    double count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        if (input && input->data && (input->type == NNINFER_INT64 || input->type == NNINFER_INT32))
            count += (double)input->count;
    }
    return count;
}

static bool all_constant(const nninfer_node *node) {
    if (nn_draws(node->type))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return false;
    return true;
}

/* They have no producer if they are to be constants. */
static bool add_outputs(nninfer_graph *graph, nninfer_node *node, const nninfer_type *types,
                        const nninfer_shape *shapes, bool constant) {
    const nninfer_value **outputs =
        nn_graph_alloc(graph, node->output_count, sizeof(const nninfer_value *));
    for (size_t i = 0; i < node->output_count; i++) {
        nn_value *output = nn_graph_add_value(graph, types[i], &shapes[i]);
        if (!outputs || !output)
            return false;
        output->origin = node;
        output->base.producer = constant ? NULL : node;
        outputs[i] = &output->base;
    }
    node->outputs = outputs;
    node->output = outputs[0];
    return true;
}

static const nninfer_value *evaluate_now(nninfer_graph *graph, nninfer_node *node,
                                         const nninfer_type *types, const nninfer_shape *shapes) {
    if (add_outputs(graph, node, types, shapes, true))
        nn_graph_fold(graph, node);
    if (graph->status)
        return NULL;
    nn_infer_sizes(graph, node);
    return node->output;
}

void nn_graph_append(nninfer_graph *graph, nn_node *node) {
    nn_node **nodes = nn_graph_grow(graph, graph->nodes, graph->node_count, sizeof(nn_node *));
    if (!nodes)
        return;
    nodes[graph->node_count++] = node;
    graph->nodes = nodes;
}

static const nninfer_value *compose(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_layer_type *author = graph->author;
    if (nn_any_open(node->inputs, node->input_count) && !nn_follows_sizes(node->type))
        nn_graph_distrust(graph);
    graph->author = node->type;
    const nninfer_value *output = node->type->compose(graph, node);
    graph->author = author;
    return output;
}

static const nninfer_layer_type put_size_type;

/* A weight must stay a constant, and so must what a type that knows no better may have read. */
// NOLINTNEXTLINE(misc-no-recursion): a chain of stale constants is short
static void settle_inputs(nninfer_graph *graph, const nninfer_node *node,
                          const nninfer_value **inputs) {
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    size_t last = nn_operand_count(node->type) - 1;
    for (size_t i = 0; i < node->input_count && node->type != &put_size_type; i++)
        if (nn_is_unsettled(inputs[i]) &&
            (operands[i < last ? i : last].flags & NNINFER_OPERAND_WEIGHT ||
             (node->type->infer && !nn_follows_sizes(node->type))))
            nninfer_fix_constant(inputs[i]);
        else
            inputs[i] = nn_graph_settle(graph, inputs[i]);
}

/* The storage types that an input of a layer type may have. */
static uint64_t types_taken(const nninfer_layer_type *type, size_t input) {
    size_t copied = NNINFER_FIELD(type, copied_inputs);
    return copied && input >= copied ? 0 : NNINFER_FIELD(type, takes_types);
}

// NOLINTNEXTLINE(misc-no-recursion)
static const nninfer_value *add(nninfer_graph *graph, const nninfer_layer_type *type,
                                const nninfer_value *const *given, size_t given_count,
                                const nninfer_setting *settings, bool fold) {
    size_t count = given_count > nn_operand_count(type) ? given_count : nn_operand_count(type);
    nn_node *node = nn_graph_alloc(graph, 1, sizeof *node);
    const nninfer_value **inputs = nn_graph_alloc(graph, count, sizeof(const nninfer_value *));
    if (!node || !inputs)
        return NULL;
    for (size_t i = 0; i < given_count; i++)
        inputs[i] = nn_graph_widen(graph, given[i], types_taken(type, i));
    if (graph->status)
        return NULL;
    node->base = (nninfer_node){.type = type,
                                .inputs = inputs,
                                .input_count = count,
                                .output_count = nn_result_count(type)};

    if (type->infer || type->stages || type->compose || type->map.choose_expression)
        nn_constants_entrust(type, inputs, count);

    nninfer_type types[NNINFER_MAX_RESULTS] = {0};
    nninfer_shape shapes[NNINFER_MAX_RESULTS] = {0};
    if (!nn_graph_check(graph,
                        nn_settings_resolve(&graph->arena, type, settings, &node->base.settings)) ||
        !nn_graph_spend(graph, 0, constant_integers(&node->base)) ||
        !nn_graph_check(graph, infer(&node->base, types, shapes)))
        return NULL;
    if (NNINFER_FIELD(type, writes_part) && !graph->open_loops)
        return nninfer_graph_fail(graph, "%s works only in a loop", type->name);
    if (type->compose)
        return compose(graph, &node->base);
    if (fold && (all_constant(&node->base) || nninfer_shape_count(shapes) == 0))
        return evaluate_now(graph, &node->base, types, shapes);

    if (graph->layer_count == 0)
        nninfer_begin_layer(graph, type->name, NNINFER_STRATEGY_AUTO);
    settle_inputs(graph, &node->base, inputs);
    if (!add_outputs(graph, &node->base, types, shapes, false))
        return NULL;
    nn_infer_sizes(graph, &node->base);
    nn_graph_append(graph, node);
    if (graph->status)
        return NULL;
    node->layer = graph->current_layer;
    for (size_t i = 0; i < count; i++)
        if (inputs[i])
            nn_value_of(inputs[i])->base.uses++;
    return node->base.output;
}

const nninfer_value *nninfer_output_of(const nninfer_value *first, size_t index) {
    const nninfer_node *node = first ? nn_value_of(first)->origin : NULL;
    if (node && node->output == first && index < node->output_count)
        return node->outputs[index];
    return index == 0 ? first : NULL;
}

const nninfer_value *nninfer_add_node(nninfer_graph *graph, const char *type_name,
                                      const nninfer_value *const *inputs, size_t input_count,
                                      const nninfer_setting *settings) {
    const nninfer_layer_type *type = NULL;
    if (graph->status ||
        !nn_graph_check(graph, nn_registry_find(&graph->registry, graph->author, type_name, &type)))
        return NULL;
    bool deriving = graph->deriving;
    graph->deriving = true;
    size_t taken = type->map.associative && input_count > 2 ? 2 : input_count;
    const nninfer_value *result = add(graph, type, inputs, taken, settings, true);
    while (taken < input_count)
        result =
            add(graph, type, (const nninfer_value *[]){result, inputs[taken++]}, 2, settings, true);
    graph->deriving = deriving;
    return result;
}

static double same_real(const nninfer_node *node, const double *x) { return x[0]; }
static int64_t same_integer(const nninfer_node *node, const int64_t *x) { return x[0]; }

static const nninfer_layer_type copy_type = {
    .size = sizeof copy_type,
    .name = "copy",
    .map = {.expression = "x", .evaluate = same_real, .evaluate_integers = same_integer},
    .takes_types = NNINFER_ALL_TYPES,
};

const nninfer_value *nn_graph_add_copy(nninfer_graph *graph, const nninfer_value *value) {
    return add(graph, &copy_type, &value, 1, NULL, false);
}

bool nn_is_copy(const nninfer_node *node) { return node->type == &copy_type; }

/* ---- Conversions ---- */

// NOLINTNEXTLINE(misc-no-recursion): the type that converts takes all, so it ends there
const nninfer_value *nn_graph_convert(nninfer_graph *graph, const nninfer_value *value,
                                      nninfer_type to) {
    if (!value || value->type == to)
        return value;
    const nn_registry *registry = &graph->registry;
    for (size_t i = 0; i < registry->count; i++) {
        const nninfer_layer_type *type = registry->types[i];
        if (NNINFER_FIELD(type, converts))
            return nninfer_add_node(graph, nn_registry_name(registry, type), &value, 1,
                                    NNINFER_SETTINGS({type->attributes[0].name, .number = to}));
    }
    return nninfer_graph_fail(graph, "this library has no layer type that converts %s to %s",
                              nninfer_type_name(value->type), nninfer_type_name(to));
}

// NOLINTNEXTLINE(misc-no-recursion)
const nninfer_value *nn_graph_widen(nninfer_graph *graph, const nninfer_value *value,
                                    uint64_t takes) {
    if (!value || takes & NNINFER_TYPE_BIT(value->type))
        return value;
    if (nn_value_of(value)->nominal)
        return value->producer->inputs[0];
    return nn_graph_convert(graph, value, nn_types[value->type].computed);
}

const nninfer_value *nn_graph_narrow(nninfer_graph *graph, const nninfer_value *value,
                                     nninfer_type to) {
    const nninfer_value *result = nn_graph_convert(graph, value, to);
    if (result && result != value && result->producer && nn_is_real(to))
        nn_value_of(result)->nominal = true;
    return result;
}

/* ---- Constants that differ between calls ---- */

static int64_t put_size(const nninfer_node *node, const int64_t *x) { return x[1] ? x[2] : x[0]; }

static nninfer_status keep_type(const nninfer_node *node, nninfer_type *type,
                                nninfer_shape *shape) {
    return NNINFER_OK;
}

/* Its last operand lists one size, which a kernel takes as an argument. */
static const nninfer_layer_type put_size_type = {
    .size = sizeof put_size_type,
    .name = "put_size",
    .operands = (const nninfer_operand[]){{"x"}, {"here"}, {"size"}, {0}},
    .infer = keep_type,
    .map = {.expression = "here ? size : x", .evaluate_integers = put_size},
    .takes_types = NNINFER_ALL_TYPES,
};

/* A kernel's argument has 32 bits, so a larger size is fixed. */
static bool is_small(nninfer_size size) {
    nninfer_size limit = {1 << 28}, least = {-limit.value};
    if (nninfer_size_less(size, limit) && nninfer_size_less(least, size))
        return true;
    nninfer_size_fix(size);
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static const nninfer_value *put_sizes(nninfer_graph *graph, const nninfer_value *listing) {
    const nninfer_value *x =
        nninfer_add_constant(graph, listing->type, &listing->shape, listing->data);
    for (int64_t i = 0; x && i < listing->count; i++) {
        nninfer_size size = nninfer_size_at(listing, i);
        void *here = NULL;
        if (!size.formula || !is_small(size))
            continue;
        const nninfer_value *inputs[] = {
            x, nninfer_add_blank(graph, NNINFER_BOOL, &listing->shape, &here),
            nninfer_add_sizes(graph, &(nninfer_shape){0}, &size)};
        if (graph->status)
            return NULL;
        ((bool *)here)[i] = true;
        x = add(graph, &put_size_type, inputs, 3, NULL, false);
    }
    return x;
}

// NOLINTNEXTLINE(misc-no-recursion)
const nninfer_value *nn_graph_settle(nninfer_graph *graph, const nninfer_value *value) {
    if (!nn_is_unsettled(value) || !nn_graph_is_padded(graph) || graph->algebra->sealed)
        return value;
    nn_open *open = nn_value_of(value)->open;
    const nninfer_node *origin = nn_value_of(value)->origin;
    if (open->at_run_time && open->loop_borders == graph->loop_borders)
        return open->at_run_time;
    open->loop_borders = graph->loop_borders;
    if (open->elements)
        return open->at_run_time = put_sizes(graph, value);
    const nninfer_value *first =
        add(graph, origin->type, origin->inputs, origin->input_count, origin->settings, false);
    for (size_t i = 0; i < origin->output_count; i++)
        if (origin->outputs[i] == value)
            open->at_run_time = nninfer_output_of(first, i);
    return open->at_run_time;
}
