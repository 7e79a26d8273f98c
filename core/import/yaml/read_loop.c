/* The list `layers`, and the entries in it that are loops, with such a list of their own. */
#include "core/import/yaml/reader.h"

#include <string.h>

/* The values are the condition, the other states and then the results, as nninfer_add_loop has
 * them. */
typedef struct {
    nn_reader *reader;
    const nn_yaml *entry, *states, *gives;
    size_t condition; /* among the states, or their count */
    size_t state_count, result_count;
    nninfer_status status; /* of the body, whose failure the graph forgets */
} draft;

static size_t find_state(const draft *loop, const char *name) {
    size_t index = 0;
    while (index < loop->states->count && strcmp(loop->states->keys[index]->text, name) != 0)
        index++;
    return index;
}

static size_t slot_of(const draft *loop, size_t state) {
    return state == loop->condition ? 0 : state + (state < loop->condition);
}

static nninfer_status read_states(const draft *loop, const char *key,
                                  const nninfer_value **values) {
    for (size_t i = 0; i < loop->states->count; i++) {
        const nn_yaml *state = loop->states->items[i], *source = nn_optional(state, key);
        if (!source)
            return NN_FAIL_AT(loop->reader, state, "the state '%s' needs `first` and `next`",
                              loop->states->keys[i]->text);
        NN_TRY(nn_check_keys(loop->reader, state, "a state",
                             (const char *const[]){"first", "next", NULL}));
        NN_TRY(nn_read_source(loop->reader, source, &values[slot_of(loop, i)]));
    }
    return NNINFER_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): a document has a bounded depth
static nninfer_status read_body(const draft *loop, const nninfer_value **values) {
    nn_reader *reader = loop->reader;
    for (size_t i = 0; i < loop->states->count; i++)
        NN_TRY(nn_define(reader, loop->states->keys[i], values[slot_of(loop, i)]));
    reader->previous = values[1];
    NN_TRY(nn_read_layers(reader, nn_optional(loop->entry, "layers")));
    NN_TRY(read_states(loop, "next", values));
    values += 1 + loop->state_count;
    for (size_t i = 0; i < loop->gives->count; i++)
        if (find_state(loop, loop->gives->items[i]->text) == loop->states->count)
            NN_TRY(nn_read_source(reader, loop->gives->items[i], values++));
    return NNINFER_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool add_body(nninfer_graph *graph, const nninfer_value **values, void *user) {
    draft *loop = user;
    loop->status = read_body(loop, values);
    return loop->status == NNINFER_OK;
}

static nninfer_status read_outline(draft *loop) {
    nn_reader *reader = loop->reader;
    NN_TRY(
        nn_check_keys(reader, loop->entry, "a loop",
                      (const char *const[]){"times", "while", "states", "layers", "gives", NULL}));
    loop->states = nn_optional(loop->entry, "states");
    loop->gives = nn_optional(loop->entry, "gives");
    if (!loop->states || loop->states->kind != NN_YAML_MAPPING || !loop->gives ||
        loop->gives->kind != NN_YAML_MAPPING)
        return NN_FAIL_AT(reader, loop->entry, "a loop needs the mappings `states` and `gives`");
    const nn_yaml *condition = nn_optional(loop->entry, "while");
    const char *name = NULL;
    if (condition)
        NN_TRY(nn_read_text(reader, condition, "while", &name));
    loop->condition = condition ? find_state(loop, name) : loop->states->count;
    if (condition && loop->condition == loop->states->count)
        return NN_FAIL_AT(reader, condition, "'%s' is none of the loop's states", name);
    loop->state_count = loop->states->count - (condition != NULL);
    for (size_t i = 0; i < loop->gives->count; i++) {
        NN_TRY(nn_read_text(reader, loop->gives->items[i], "what a loop gives", &name));
        loop->result_count += find_state(loop, name) == loop->states->count;
    }
    return NNINFER_OK;
}

static nninfer_status name_results(const draft *loop, const nninfer_value *const *values) {
    nn_reader *reader = loop->reader;
    reader->result_count = 0;
    for (size_t i = 0, next = 1 + loop->state_count; i < loop->gives->count; i++) {
        size_t state = find_state(loop, loop->gives->items[i]->text);
        const nninfer_value *value =
            values[state < loop->states->count ? slot_of(loop, state) : next++];
        NN_TRY(nn_define(reader, loop->gives->keys[i], value));
        if (i == 0)
            reader->results[reader->result_count++] =
                (nn_named_value){loop->gives->keys[i]->text, value};
    }
    reader->previous = reader->result_count ? reader->results->value : NULL;
    return NNINFER_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static nninfer_status read_loop(nn_reader *reader, const nn_yaml *entry) {
    draft loop = {reader, entry};
    NN_TRY(read_outline(&loop));
    const nn_yaml *times = nn_optional(entry, "times");
    nninfer_size trips = {INT64_MAX};
    if (times && !nn_read_size(reader, times, &trips))
        return NN_MISMATCH(reader, times, "times", "a whole number, or the name of a size");
    if (!times && !nn_optional(entry, "while"))
        return NN_FAIL_AT(reader, entry, "a loop needs `times` or `while`");
    const nninfer_value **values =
        NN_NEW(&reader->arena, const nninfer_value *, 1 + loop.state_count + loop.result_count);
    if (!values)
        return NNINFER_ERROR_MEMORY;
    nninfer_begin_layer(reader->graph, "loop", NNINFER_STRATEGY_AUTO);
    values[0] =
        nninfer_add_constant(reader->graph, NNINFER_BOOL, &(nninfer_shape){0}, &(bool){true});
    NN_TRY(read_states(&loop, "first", values));
    size_t outer_names = reader->name_count;
    reader->line = entry->line;
    bool added = nninfer_add_loop(reader->graph, trips, values, loop.state_count, loop.result_count,
                                  add_body, &loop);
    NN_TRY(loop.status);
    NN_TRY(reader->graph->status);
    if (!added)
        return NN_FAIL_AT(
            reader, entry,
            "a loop's states keep their types and shapes, and are not empty; it draws "
            "no random numbers; and it gives a layer only if it runs a known number of times, from "
            "1");
    NN_TRY(nn_hide_names(reader, outer_names));
    return name_results(&loop, values);
}

// NOLINTNEXTLINE(misc-no-recursion)
nninfer_status nn_read_layers(nn_reader *reader, const nn_yaml *layers) {
    if (layers && layers->kind != NN_YAML_LIST)
        return NN_MISMATCH(reader, layers, "layers", "a list, with a dash before each layer");
    for (size_t i = 0; i < nn_item_count(layers); i++) {
        const nn_yaml *entry = nn_item(layers, i);
        NN_TRY(nn_optional(entry, "states") && !nn_optional(entry, "type")
                   ? read_loop(reader, entry)
                   : nn_read_layer(reader, entry, i + 1));
    }
    return NNINFER_OK;
}
