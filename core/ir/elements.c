#include "core/ir/elements.h"

#include "core/ir/constant.h"

static bool is_listed(const nninfer_value *value) {
    const nn_open *open = nn_open_of(value);
    return value && value->data && value->count <= NN_MAX_LISTED && !nn_is_real(value->type) &&
           (!open || open->elements);
}

static bool follow_map(const nninfer_node *node, nninfer_size *elements) {
    const nninfer_shape *shape = &node->output->shape;
    if (!node->type->map.evaluate_sizes)
        return false;
    for (int64_t element = 0; element < node->output->count; element++) {
        nninfer_size x[NN_MAX_MAP_OPERANDS];
        for (size_t i = 0; i < node->input_count; i++) {
            int64_t strides[NNINFER_MAX_RANK];
            nninfer_broadcast_strides(&node->inputs[i]->shape, shape, strides);
            x[i] = nninfer_size_at(node->inputs[i], nninfer_offset(shape, strides, element));
        }
        elements[element] = node->type->map.evaluate_sizes(node, x);
    }
    return true;
}

/* Runs the reference on numbers that say where each element came from. */
static bool follow_copies(nninfer_graph *graph, const nninfer_node *node, nninfer_size *elements) {
    size_t copied = node->type->view ? 1 : NNINFER_FIELD(node->type, copied_inputs);
    nninfer_type type = node->output->type;
    const void **inputs = nn_graph_alloc(graph, node->input_count, sizeof(const void *));
    if (!inputs || !copied || nn_type_size(type) < sizeof(int32_t))
        return false;
    for (size_t i = 0; i < node->input_count; i++) {
        const nninfer_value *input = node->inputs[i];
        void *tags = nn_graph_alloc(graph, (size_t)input->count + 1, sizeof(int64_t));
        if (!tags || (i < copied ? input->type != type : nn_open_of(input) != NULL))
            return false;
        for (int64_t k = 0; k < input->count; k++)
            nninfer_set_integer(input->type, tags, k, (int64_t)i * NN_MAX_LISTED + k);
        inputs[i] = i < copied ? tags : input->data;
    }
    int64_t tags[NN_MAX_LISTED] = {0};
    if (!nn_graph_check(graph, nn_node_evaluate(node, inputs, (void *[]){tags})))
        return false;
    for (int64_t k = 0; k < node->output->count; k++) {
        int64_t tag = nninfer_get_integer(type, tags, k);
        elements[k] = nninfer_size_at(node->inputs[tag / NN_MAX_LISTED], tag % NN_MAX_LISTED);
    }
    return true;
}

bool nn_follow_elements(nninfer_graph *graph, const nninfer_node *node,
                        const nninfer_size **elements) {
    const nninfer_value *output = node->output;
    bool listed = node->output_count == 1 && is_listed(output);
    for (size_t i = 0; listed && i < node->input_count; i++)
        listed = is_listed(node->inputs[i]);
    for (const nninfer_setting *setting = node->settings; listed && setting->name; setting++)
        for (size_t i = 0; setting->sizes && i < setting->length; i++)
            listed &= !setting->sizes[i].formula;
    if (listed && !output->count) { /* as is the rest of a shape, past its last axis */
        *elements = NULL;
        return true;
    }
    nninfer_size *found =
        listed ? nn_graph_alloc(graph, (size_t)output->count, sizeof *found) : NULL;
    if (!found ||
        !(nn_is_map(node->type) ? follow_map(node, found) : follow_copies(graph, node, found)))
        return false;
    bool open = false;
    for (int64_t k = 0; k < output->count; k++) {
        if (found[k].value != nninfer_get_integer(output->type, output->data, k))
            return false; /* it wrapped */
        open |= found[k].formula != NULL;
    }
    *elements = open ? found : NULL;
    return true;
}
