#include "core/passes/halves.h"

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/ir/constant.h"
#include "core/passes/outputs.h"

#include <math.h>
#include <string.h>

static const float LARGEST_HALF = 65504;
/* Rounding costs a weight 3e-4 of its norm. It loses more only if it is too small for half. */
static const double MAX_ROUNDING_LOSS = 5e-3;

static nninfer_status check_elements(const nninfer_value *weight, const float *elements,
                                     const char *layer, const char *name) {
    double lost = 0, norm = 0;
    for (int64_t i = 0; i < weight->count; i++) {
        double exact = elements[i];
        double stored = nn_float_from_half(nn_half_from_float((float)exact));
        if (!isfinite(exact))
            continue;
        if (isinf(stored))
            return NN_FAIL(NNINFER_ERROR_MODEL,
                           "layer '%s': its %s has the value %g, and f16 holds none beyond %g; use "
                           "tf32 or f32",
                           layer, name, exact, (double)LARGEST_HALF);
        lost += (stored - exact) * (stored - exact);
        norm += exact * exact;
    }
    if (lost <= MAX_ROUNDING_LOSS * MAX_ROUNDING_LOSS * norm) {
        nn_value_of(weight)->fits_half = true;
        return NNINFER_OK;
    }
    return NN_FAIL(NNINFER_ERROR_MODEL,
                   "layer '%s': the values of its %s, about %.1g, are too small for f16; use tf32 "
                   "or f32",
                   layer, name, sqrt(norm / (double)weight->count));
}

static nninfer_status check_weight(const nninfer_value *weight, const char *layer,
                                   const char *name) {
    const void *elements = NULL;
    if (nn_value_of(weight)->fits_half)
        return NNINFER_OK;
    NN_TRY(nn_constant_read(weight, &elements));
    nninfer_status status = check_elements(weight, elements, layer, name);
    nn_constant_done(weight);
    return status;
}

nninfer_status nn_graph_check_halved_weights(const nninfer_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++) {
        const nn_node *node = graph->nodes[i];
        const nninfer_operand *operands = nninfer_operands_of(node->base.type);
        for (size_t k = 0; operands[k].name; k++)
            if (operands[k].flags & NNINFER_OPERAND_HALVED && node->base.inputs[k])
                NN_TRY(check_weight(node->base.inputs[k], graph->layers[node->layer].name,
                                    operands[k].name));
    }
    return NNINFER_OK;
}

static bool all_take_half(const nninfer_graph *graph, const nninfer_value *value) {
    for (size_t i = 0; i < graph->node_count; i++) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = 0; k < node->input_count; k++)
            if (node->inputs[k] == value && !nn_is_map(node->type) &&
                (k > 0 || !node->type->takes_half))
                return false;
    }
    return true;
}

/* Puts a copy first in the graph, which all that read the input read from then on. */
static void widen_first(nninfer_graph *graph, const nninfer_value *input) {
    graph->current_layer = graph->nodes[0]->layer;
    const nninfer_value *copy = nn_graph_add_copy(graph, input);
    if (!copy)
        return;
    memmove(graph->nodes + 1, graph->nodes, (graph->node_count - 1) * sizeof(nn_node *));
    graph->nodes[0] = nn_node_of(copy->producer);
    for (size_t i = 1; i < graph->node_count; i++) {
        const nninfer_node *node = &graph->nodes[i]->base;
        for (size_t k = 0; k < node->input_count; k++)
            if (node->inputs[k] == input)
                ((const nninfer_value **)node->inputs)[k] = copy;
    }
    nn_value_of(copy)->base.uses = input->uses - 1;
    nn_value_of(input)->base.uses = 1;
}

nninfer_status nn_graph_halve_ports(nninfer_graph *graph) {
    graph->half_tensors = true;
    for (nn_port *port = graph->outputs; port < graph->outputs + nn_visible_outputs(graph);
         port++) {
        if (port->info.type != NNINFER_FLOAT32)
            continue;
        graph->current_layer = nn_node_of(port->value->base.producer)->layer;
        if (!nn_graph_copy_output(graph, port))
            return graph->status;
        port->info.type = port->value->base.type = NNINFER_FLOAT16;
    }
    for (nn_port *port = graph->inputs; port < graph->inputs + nn_visible_inputs(graph); port++) {
        if (port->info.type != NNINFER_FLOAT32)
            continue;
        if (!all_take_half(graph, &port->value->base))
            widen_first(graph, &port->value->base);
        port->info.type = port->value->base.type = NNINFER_FLOAT16;
    }
    return graph->status;
}
