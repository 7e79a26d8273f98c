#include "core/ir/conversion.h"

#include "core/ir/open.h"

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

uint64_t nn_types_taken(const nninfer_layer_type *type, size_t input) {
    size_t copied = NNINFER_FIELD(type, copied_inputs);
    return copied && input >= copied ? 0 : NNINFER_FIELD(type, takes_types);
}
