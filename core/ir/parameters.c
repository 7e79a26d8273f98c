#include "core/ir/parameters.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/graph.h"
#include "core/ir/pattern.h"

#include <string.h>

/* ---- Declaring ---- */

void nn_parameters_begin(nninfer_graph *graph, const nninfer_model_options *options) {
    nn_parameters *parameters = nn_store_parameters(graph->store);
    parameters->patterns = options->replaceable;
    parameters->pattern_count = options->replaceable_count;
}

static bool matches(const char *pattern, const char *name) {
    return nn_match_pattern(pattern, name, &(size_t){0}) != NULL;
}

static void suggest(const char *name, nninfer_type type, const nninfer_array *format, void *user) {
    nn_suggest(user, name);
}

static nninfer_status refuse_pattern(nn_store *store, const char *pattern) {
    nn_suggestion suggestion = {.wanted = pattern};
    nn_store_visit_parameters(store, suggest, &suggestion);
    if (strchr(pattern, '*') != strrchr(pattern, '*'))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the pattern '%s' has more than one *", pattern);
    if (!suggestion.nearest)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "'%s' cannot be replaceable: the model reads no named tensor from a file",
                       pattern);
    return NN_FAIL(NNINFER_ERROR_MODEL,
                   "no parameter of real numbers matches '%s'; the nearest name is '%s'", pattern,
                   suggestion.nearest);
}

nninfer_status nn_parameters_end(nninfer_graph *graph, const nninfer_model_options *options) {
    nn_parameters *parameters = nn_store_parameters(graph->store);
    parameters->patterns = NULL;
    parameters->pattern_count = 0;
    for (size_t i = 0; i < options->replaceable_count; i++) {
        bool found = false;
        for (size_t k = 0; k < parameters->count && !found; k++)
            found = matches(options->replaceable[i], parameters->at[k]->port.name);
        if (!found)
            return refuse_pattern(graph->store, options->replaceable[i]);
    }
    return NNINFER_OK;
}

void nn_parameters_note_initializer(nninfer_graph *graph, const char *name) {
    nn_parameters *parameters = nn_store_parameters(graph->store);
    const char **names = nn_arena_grow(&parameters->arena, parameters->initializers,
                                       parameters->initializer_count, sizeof name);
    name = nn_arena_string(&parameters->arena, name);
    if (!names || !name) {
        nninfer_graph_out_of_memory(graph);
        return;
    }
    names[parameters->initializer_count++] = name;
    parameters->initializers = names;
}

bool nn_exporter_dropped(const nn_parameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->initializer_count; i++)
        if (!strcmp(parameters->initializers[i], name))
            return false;
    return parameters->initializer_count > 0;
}

const nn_parameter *nn_parameters_find(const nn_parameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->count; i++)
        if (!strcmp(parameters->at[i]->port.name, name))
            return parameters->at[i];
    return NULL;
}

/* Integers are shapes, axes and indices as often as weights, so a * passes them by. */
static bool is_declared(nninfer_graph *graph, nninfer_type type, const char *name) {
    const nn_parameters *parameters = nn_store_parameters(graph->store);
    bool declared = false;
    for (size_t i = 0; i < parameters->pattern_count; i++) {
        if (!nn_is_real(type) && !strcmp(parameters->patterns[i], name))
            nninfer_graph_fail(graph,
                               "the parameter '%s' cannot be replaceable: it is %s, not real", name,
                               nninfer_type_name(type));
        declared |= matches(parameters->patterns[i], name);
    }
    return declared && nn_is_real(type);
}

static const nn_parameter *add(nninfer_graph *graph, const nninfer_value *constant,
                               const char *name) {
    nn_parameters *parameters = nn_store_parameters(graph->store);
    nn_arena *arena = &parameters->arena;
    nn_parameter *made = NN_NEW(arena, nn_parameter, 1);
    nn_parameter **at =
        nn_arena_grow(arena, parameters->at, parameters->count, sizeof(nn_parameter *));
    name = nn_arena_string(arena, name);
    if (!made || !at || !name) {
        nninfer_graph_out_of_memory(graph);
        return NULL;
    }
    *made = (nn_parameter){{name, constant->type, constant->shape, (size_t)constant->count},
                           parameters->count,
                           nn_blob_retain(nn_value_of(constant)->blob)};
    parameters->at = at;
    return at[parameters->count++] = made;
}

void nn_parameters_admit(nninfer_graph *graph, const nninfer_value *constant, const char *name) {
    const nn_parameter *parameter = nn_parameters_find(nn_store_parameters(graph->store), name);
    if (!parameter && is_declared(graph, constant->type, name))
        parameter = add(graph, constant, name);
    nn_value_of(constant)->parameter = parameter;
    nn_blob_set_parameter(nn_value_of(constant)->blob, parameter);
}

/* ---- What follows from elements ---- */

bool nninfer_is_replaceable(const nninfer_value *value) {
    return value && nn_value_of(value)->parameter;
}

void nn_constant_rely(const nninfer_value *value, const char *why) {
    if (nninfer_is_replaceable(value) && !nn_value_of(value)->relied_on)
        nn_value_of(value)->relied_on = why;
}

bool nn_follows_parameters(const nninfer_layer_type *descriptor) {
    for (size_t family = 0; nn_builtin_families[family]; family++)
        for (const nninfer_layer_type *const *own = nn_builtin_families[family]; *own; own++)
            if (*own == descriptor)
                return true;
    return NNINFER_FIELD(descriptor, follows_parameters);
}

void nn_constants_entrust(const nninfer_layer_type *descriptor, const nninfer_value *const *values,
                          size_t count) {
    for (size_t i = 0; i < count; i++)
        if (nninfer_is_replaceable(values[i]) && !nn_follows_parameters(descriptor))
            nn_constant_rely(values[i], "it goes to a plugin without `follows_parameters`");
}

void nn_parameters_check(nninfer_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++) {
        const nn_value *value = graph->values[i];
        if (value->relied_on)
            nninfer_graph_fail(graph, "the parameter '%s' cannot be replaceable: %s",
                               value->parameter->port.name, value->relied_on);
    }
}
