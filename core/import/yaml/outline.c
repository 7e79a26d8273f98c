#include "core/import/yaml/outline.h"

#include "core/base/error.h"
#include "core/import/yaml/model_file.h"
#include "core/ir/loop.h"

#include <string.h>

enum { MAX_INLINE_ELEMENTS = 8, LONGEST_NAME = 1024 };

static const nninfer_value *original(const nninfer_value *value) {
    while (value->producer && nn_is_copy(value->producer) && !nn_node_of(value->producer)->loop)
        value = value->producer->inputs[0];
    return value;
}

const char *nn_outline_name(const nn_outline *outline, const nninfer_value *value) {
    return outline->names[nn_value_of(original(value))->id];
}

static nninfer_status reserve(nn_outline *outline, const nninfer_value *value, const char *name) {
    name = outline->names[nn_value_of(value)->id] = nn_arena_string(&outline->arena, name);
    return name ? nn_names_put(&outline->taken, name, value) : NNINFER_ERROR_MEMORY;
}

/* Loading names a layer's further outputs after the layer. */
static const char *result_name(nn_text *text, const char *layer, const nninfer_node *node,
                               size_t index) {
    nn_text_free(text);
    nn_text_printf(text, "%s.%s", layer, nninfer_results_of(node->type)[index].name);
    return nn_text_string(text);
}

/* Takes the name for a value and its node's further outputs, unless one of theirs is taken. */
static nninfer_status try_name(nn_outline *outline, const nninfer_value *value, const char *name,
                               bool *taken) {
    const nninfer_node *node = value->producer;
    size_t count = node ? node->output_count : 1;
    nn_text text = {0};
    *taken = nn_names_get(&outline->taken, name);
    for (size_t i = 1; i < count && !*taken; i++)
        *taken = nn_names_get(&outline->taken, result_name(&text, name, node, i));
    nninfer_status status = *taken ? NNINFER_OK : reserve(outline, value, name);
    for (size_t i = 1; i < count && !*taken && !status; i++) {
        const char *result = result_name(&text, name, node, i);
        status = text.failed ? NN_OUT_OF_MEMORY() : reserve(outline, node->outputs[i], result);
    }
    nn_text_free(&text);
    return status;
}

/* Names the value STEM or STEM.PART, with a number after it if that is taken. */
static nninfer_status give_name(nn_outline *outline, const nninfer_value *value, const char *stem,
                                const char *part) {
    char name[LONGEST_NAME + 32];
    if (!stem[0] || strlen(stem) + strlen(part) > LONGEST_NAME)
        stem = "value";
    int length = nn_format(name, LONGEST_NAME + 2, "%s%s%.64s", stem, part[0] ? "." : "", part);
    bool taken = true;
    for (size_t number = nn_value_of(value)->id; taken; number++) {
        NN_TRY(try_name(outline, value, name, &taken));
        nn_format(name + length, sizeof name - (size_t)length, "_%zu", number);
    }
    return NNINFER_OK;
}

static nninfer_status name_constant(nn_outline *outline, const nninfer_value *value,
                                    const char *stem, const nninfer_operand *operand) {
    if (!value || !value->data || nn_outline_name(outline, value))
        return NNINFER_OK;
    NN_TRY(give_name(outline, value, stem, operand->name));
    bool small = value->count > 0 && value->count <= MAX_INLINE_ELEMENTS &&
                 !(operand->flags & NNINFER_OPERAND_WEIGHT) && value->type != NNINFER_UINT64;
    nn_named_value *slot = small ? &outline->constants[outline->constant_count++]
                                 : &outline->tensors[outline->tensor_count++];
    *slot = (nn_named_value){nn_outline_name(outline, value), value};
    return NNINFER_OK;
}

static nninfer_status name_constants(nn_outline *outline, const nn_entry *entry) {
    const nninfer_node *node = &entry->node->base;
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    size_t count = nn_operand_count(node->type);
    for (size_t i = 0; i < node->input_count; i++)
        NN_TRY(name_constant(outline, node->inputs[i], entry->name,
                             &operands[i < count ? i : count - 1]));
    return NNINFER_OK;
}

static nninfer_status check_type(const nninfer_node *node) {
    const nninfer_layer_type *type = node->type;
    const nninfer_operand *operands = nninfer_operands_of(type);
    bool clash = false;
    for (const char *const *key = nn_layer_keys; *key; key++) {
        for (const nninfer_attribute *each = nninfer_attributes_of(type); each->name; each++)
            clash |= !strcmp(each->name, *key);
        for (const nninfer_operand *each = operands; each->name; each++)
            clash |= !strcmp(each->name, *key);
    }
    if (clash)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "an operand or attribute of %s has a name that model files reserve",
                       type->name);
    return NNINFER_OK;
}

static bool is_activation_of(const nn_node *node, const nn_entry *entry) {
    const nninfer_value *input = node->base.inputs[0];
    return !entry->activation && node->layer == entry->node->layer && !node->base.type->view &&
           node->base.input_count == 1 && node->base.output_count == 1 &&
           input == entry->node->base.output && input->uses == 1;
}

static nninfer_status list_border(nn_outline *outline, const nn_node *node) {
    const char *stem = node->loop_part == NN_LEAVES ? "result" : "state";
    NN_TRY(name_constant(outline, node->base.inputs[0], stem, &(nninfer_operand){.name = "value"}));
    if (node->loop_part != NN_CARRIES)
        NN_TRY(give_name(outline, node->base.output, stem, ""));
    nn_loop_marks marks = nn_loop_marks_of(node);
    if (marks.opens || marks.closes)
        outline->entries[outline->entry_count++] = (nn_entry){.node = node};
    return NNINFER_OK;
}

static nninfer_status list_entries(nn_outline *outline) {
    nn_entry *last = NULL;
    for (size_t i = 0; i < outline->graph->node_count; i++) {
        const nn_node *node = outline->graph->nodes[i];
        if (node->loop) {
            NN_TRY(list_border(outline, node));
            last = NULL;
        }
        if (nn_is_copy(&node->base))
            continue;
        NN_TRY(check_type(&node->base));
        if (last && outline->graph != &outline->written && is_activation_of(node, last)) {
            last->activation = node;
            outline->names[nn_value_of(node->base.output)->id] = last->name;
            continue;
        }
        const char *layer = outline->graph->layers[node->layer].name;
        NN_TRY(give_name(outline, node->base.output, layer,
                         nn_names_get(&outline->taken, layer) ? node->base.type->name : ""));
        last = &outline->entries[outline->entry_count++];
        *last = (nn_entry){.name = nn_outline_name(outline, node->base.output), .node = node};
    }
    return NNINFER_OK;
}

/* A file cannot say how a history is stored, so such a graph is saved as it was written. Its counts
 * of uses are gone. */
static nninfer_status undo_histories(nn_outline *outline) {
    const nninfer_graph *graph = outline->graph;
    bool any = false;
    for (size_t i = 0; i < graph->state_count; i++)
        any |= graph->states[i].history.outer != 0;
    if (!any)
        return NNINFER_OK;
    nninfer_graph *view = &outline->written;
    *view = *graph;
    view->node_count = graph->written.node_count;
    view->nodes = NN_NEW(&outline->arena, nn_node *, view->node_count);
    view->inputs =
        nn_arena_copy(&outline->arena, graph->inputs, graph->input_count, sizeof(nn_port));
    view->outputs =
        nn_arena_copy(&outline->arena, graph->outputs, graph->output_count, sizeof(nn_port));
    if (!view->nodes || !view->inputs || !view->outputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < view->node_count; i++)
        view->nodes[i] = &graph->written.nodes[i];
    for (size_t i = 0; i < view->input_count; i++)
        view->inputs[i].value = &graph->written.inputs[i];
    for (size_t i = 0; i < view->output_count; i++)
        view->outputs[i].value = nn_value_of(&graph->written.outputs[i]->base);
    outline->graph = view;
    return NNINFER_OK;
}

nninfer_status nn_outline_make(const nninfer_graph *graph, nn_outline *outline) {
    *outline = (nn_outline){.graph = graph};
    NN_TRY(undo_histories(outline));
    graph = outline->graph;
    outline->names = NN_NEW(&outline->arena, const char *, graph->value_count);
    outline->entries = NN_NEW(&outline->arena, nn_entry, graph->node_count);
    outline->tensors = NN_NEW(&outline->arena, nn_named_value, graph->value_count);
    outline->constants = NN_NEW(&outline->arena, nn_named_value, graph->value_count);
    if (!outline->names || !outline->entries || !outline->tensors || !outline->constants)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_names_put(&outline->taken, NN_SAFETENSORS_METADATA, graph));
    for (size_t i = 0; i < graph->input_count; i++)
        NN_TRY(reserve(outline, &graph->inputs[i].value->base, graph->inputs[i].info.name));
    NN_TRY(list_entries(outline));
    for (size_t i = 0; i < outline->entry_count; i++)
        if (!outline->entries[i].node->loop)
            NN_TRY(name_constants(outline, &outline->entries[i]));
    for (size_t i = 0; i < graph->output_count; i++)
        NN_TRY(name_constant(outline, original(&graph->outputs[i].value->base),
                             graph->outputs[i].info.name, &(nninfer_operand){.name = ""}));
    return NNINFER_OK;
}

void nn_outline_free(nn_outline *outline) {
    nn_names_free(&outline->taken);
    nn_arena_free(&outline->arena);
}
