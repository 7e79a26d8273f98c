#include "core/ir/reference.h"

#include "core/base/error.h"
#include "core/ir/graph.h"

#include <stdlib.h>
#include <string.h>

static void evaluate_runs(const nninfer_node *node, const void *const *inputs,
                          int64_t strides[][NNINFER_MAX_RANK], float *output) {
    const nninfer_shape *shape = &node->output->shape;
    int64_t a_step = strides[0][shape->rank - 1], b_step = strides[1][shape->rank - 1];
    int64_t width = nninfer_width(node->output);
    for (int64_t line = 0; line < node->output->count; line += width) {
        const float *a = (const float *)inputs[0] + nninfer_offset(shape, strides[0], line);
        const float *b = (const float *)inputs[1] + nninfer_offset(shape, strides[1], line);
        node->type->map.evaluate_run(a, a_step, b, b_step, output + line, width);
    }
}

static void evaluate_map(const nninfer_node *node, const void *const *inputs, void *output) {
    const nninfer_value *result = node->output;
    const nninfer_map *map = &node->type->map;
    int64_t strides[NN_MAX_MAP_OPERANDS][NNINFER_MAX_RANK];
    bool integers = true, floats = result->type == NNINFER_FLOAT32;
    for (size_t i = 0; i < node->input_count; i++) {
        nninfer_broadcast_strides(&node->inputs[i]->shape, &result->shape, strides[i]);
        /* As a real, a uint64 must not be taken for its bits. */
        integers &= !nn_is_real(node->inputs[i]->type) &&
                    !(node->inputs[i]->type == NNINFER_UINT64 && nn_is_real(result->type));
        floats &= node->inputs[i]->type == NNINFER_FLOAT32;
    }
    if (floats && map->evaluate_run && node->input_count == 2 && result->shape.rank > 0) {
        evaluate_runs(node, inputs, strides, output);
        return;
    }
    for (int64_t element = 0; element < result->count; element++) {
        double reals[NN_MAX_MAP_OPERANDS] = {0};
        int64_t wholes[NN_MAX_MAP_OPERANDS] = {0};
        for (size_t i = 0; i < node->input_count; i++) {
            const nninfer_value *input = node->inputs[i];
            int64_t at = input->count == result->count
                             ? element
                             : nninfer_offset(&result->shape, strides[i], element);
            if (integers)
                wholes[i] = nninfer_get_integer(input->type, inputs[i], at);
            else
                reals[i] = nninfer_get_real(input->type, inputs[i], at);
        }
        if (integers)
            nninfer_set_integer(result->type, output, element,
                                map->evaluate_integers(node, wholes));
        else
            nninfer_set_real(result->type, output, element, map->evaluate(node, reals));
    }
}

static nninfer_status evaluate_stage(const nninfer_node *node, const void *const *inputs,
                                     void *const *outputs) {
    return node->output_count > 1 ? node->type->reference_results(node, inputs, outputs)
                                  : node->type->reference(node, inputs, outputs[0]);
}

static nninfer_status evaluate_widened(const nninfer_node *node, const void *const *inputs,
                                       void *const *outputs) {
    int64_t count = node->inputs[0]->count;
    const void **widened =
        malloc(node->input_count * sizeof *widened + (size_t)count * sizeof(float));
    if (!widened)
        return NN_OUT_OF_MEMORY();
    float *x = (float *)(widened + node->input_count);
    for (int64_t i = 0; i < count; i++)
        x[i] = (float)nninfer_get_real(NNINFER_FLOAT16, inputs[0], i);
    for (size_t i = 0; i < node->input_count; i++)
        widened[i] = i ? inputs[i] : x;
    nninfer_status status = evaluate_stage(node, widened, outputs);
    free(widened);
    return status;
}

nninfer_status nn_reference_of_node(const nninfer_node *node, const void *const *inputs,
                                    void *const *outputs) {
    if (node->type->takes_half && node->inputs[0]->type == NNINFER_FLOAT16)
        return evaluate_widened(node, inputs, outputs);
    if (node->type->stages)
        return evaluate_stage(node, inputs, outputs);
    if (node->type->view)
        memcpy(outputs[0], inputs[0], nn_value_bytes(node->output));
    else
        evaluate_map(node, inputs, outputs[0]);
    return NNINFER_OK;
}
