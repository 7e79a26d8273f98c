#include "core/import/onnx/block.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/onnx/function.h"

#include <stdlib.h>
#include <string.h>

/* Each call of a function has a block of its own, so a small file could ask for any number. */
enum { MAX_DEPTH = 32, MAX_NESTED_PARTS = 2000000, BYTES_PER_PART = 64, MAX_LABEL = 200 };

/* ---- Names ---- */

static int compare_names(const void *a, const void *b) {
    return strcmp(((const nn_onnx_name *)a)->name, ((const nn_onnx_name *)b)->name);
}

nn_onnx_name *nn_onnx_find(const nn_onnx_block *block, const char *name) {
    return bsearch(&(nn_onnx_name){.name = name}, block->names, block->name_count,
                   sizeof *block->names, compare_names);
}

/* An initializer that is also an input is its default. Old exporters list all weights so. */
static nninfer_status merge_names(nn_onnx_source *source, nn_onnx_block *block, size_t count) {
    nn_onnx_name *names = block->names;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        nn_onnx_name next = names[i];
        nn_onnx_name *last = block->name_count ? &names[block->name_count - 1] : NULL;
        if (!last || strcmp(last->name, next.name) != 0) {
            next.id = source->name_count++;
            names[block->name_count++] = next;
        } else if ((last->input && next.initializer) || (last->initializer && next.input)) {
            last->initializer = last->initializer ? last->initializer : next.initializer;
            last->optional = last->input ? last->input : next.input;
            last->input = NULL;
        } else {
            return NN_FAIL(NNINFER_ERROR_MODEL, "'%s' is defined twice", next.name);
        }
    }
    return NNINFER_OK;
}

/* Within a function, the call's label comes first, since the body's own are the same in each. */
static const char *label_of(nn_onnx_source *source, const nn_onnx_step *step) {
    const char *own = step->proto->name;
    for (size_t k = 0; k < step->proto->n_outputs && !*own; k++)
        own = step->proto->outputs[k];
    if (!step->block->owner)
        return own;
    char label[MAX_LABEL];
    const nn_onnx_step *call = step->block->call;
    nn_format(label, sizeof label, "%.100s%s%.200s", call ? call->label : "", call ? "/" : "", own);
    return nn_arena_string(&source->arena, label);
}

nninfer_status nn_onnx_block_index(nn_onnx_source *source, nn_onnx_block *block) {
    const NnOnnx__Graph *graph = block->proto;
    size_t capacity = graph->n_initializers + graph->n_inputs, count = 0;
    for (size_t i = 0; i < graph->n_nodes; i++)
        capacity += graph->nodes[i]->n_outputs;
    nn_onnx_name *names = block->names = NN_NEW(&source->arena, nn_onnx_name, capacity);
    block->nodes = NN_NEW(&source->arena, nn_onnx_step, graph->n_nodes);
    block->steps = NN_NEW(&source->arena, nn_onnx_step *, graph->n_nodes);
    if (!names || !block->nodes || !block->steps)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->n_initializers; i++)
        names[count++] =
            (nn_onnx_name){graph->initializers[i]->name, .initializer = graph->initializers[i]};
    for (size_t i = 0; i < graph->n_inputs; i++)
        names[count++] = (nn_onnx_name){graph->inputs[i]->name, .input = graph->inputs[i]};
    for (size_t i = 0; i < graph->n_nodes; i++) {
        nn_onnx_step *step = &block->nodes[i];
        *step = (nn_onnx_step){graph->nodes[i], block, source->step_count++};
        if (block->function)
            NN_TRY(nn_onnx_bind_attributes(source, block, &step->proto));
        step->label = label_of(source, step);
        if (!step->label)
            return NNINFER_ERROR_MEMORY;
        for (size_t k = 0; k < step->proto->n_outputs; k++)
            if (*step->proto->outputs[k])
                names[count++] = (nn_onnx_name){step->proto->outputs[k], .producer = step};
    }
    return merge_names(source, block, count);
}

/* A graph in an attribute sees the names around it, and its owner then waits for them. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep
static nninfer_status look_up(nn_onnx_source *source, const nn_onnx_block *block, const char *text,
                              nn_onnx_name **found) {
    *found = nn_onnx_find(block, text);
    if (*found && (*found)->left_out)
        *found = NULL;
    else if (!*found && !block->attribute)
        return NN_FAIL(NNINFER_ERROR_MODEL, "nothing defines '%s'%s", text,
                       block->proto->n_sparse_initializers
                           ? ", unless it is a sparse tensor, which is not supported"
                           : "");
    else if (!*found) {
        nn_onnx_step *owner = block->owner;
        NN_TRY(look_up(source, owner->block, text, found));
        owner->captures =
            nn_arena_grow(&source->arena, owner->captures, owner->capture_count, sizeof(void *));
        if (!owner->captures)
            return NNINFER_ERROR_MEMORY;
        owner->captures[owner->capture_count++] = *found;
    }
    return NNINFER_OK;
}

static nninfer_status resolve(nn_onnx_source *source, const nn_onnx_block *block,
                              char *const *names, size_t count, nn_onnx_name ***found) {
    *found = NN_NEW(&source->arena, nn_onnx_name *, count);
    if (!*found)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (*names[i])
            NN_TRY(look_up(source, block, names[i], &(*found)[i]));
    return NNINFER_OK;
}

/* ---- Nested blocks ---- */

static size_t parts_of(const char *name) { return 1 + strlen(name) / BYTES_PER_PART; }

static size_t count_parts(const NnOnnx__Graph *graph) {
    size_t parts = 1 + graph->n_initializers;
    for (size_t i = 0; i < graph->n_inputs + graph->n_outputs; i++)
        parts += parts_of(
            (i < graph->n_inputs ? graph->inputs[i] : graph->outputs[i - graph->n_inputs])->name);
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const NnOnnx__Node *node = graph->nodes[i];
        parts += parts_of(node->op_type) + parts_of(node->domain) + parts_of(node->overload);
        for (size_t k = 0; k < node->n_inputs; k++)
            parts += parts_of(node->inputs[k]);
        for (size_t k = 0; k < node->n_outputs; k++)
            parts += parts_of(node->outputs[k]);
        for (size_t k = 0; k < node->n_attributes; k++)
            parts += parts_of(node->attributes[k]->name) + parts_of(node->attributes[k]->reference);
    }
    return parts;
}

static nninfer_status list_ports(nn_onnx_source *source, nn_onnx_block *block) {
    const NnOnnx__Graph *graph = block->proto;
    const nn_onnx_step *owner = block->owner;
    block->inputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_inputs);
    block->outputs = NN_NEW(&source->arena, nn_onnx_name *, graph->n_outputs);
    if (!block->inputs || !block->outputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->n_inputs; i++) {
        nn_onnx_name *name = block->inputs[i] = nn_onnx_find(block, graph->inputs[i]->name);
        *name = (nn_onnx_name){name->name, name->id, .input = graph->inputs[i]};
        name->left_out = !block->attribute && (i >= owner->proto->n_inputs || !owner->inputs[i]);
    }
    for (size_t i = 0; i < graph->n_outputs; i++) {
        if (block->attribute || (i < owner->proto->n_outputs && owner->outputs[i]))
            NN_TRY(look_up(source, block, graph->outputs[i]->name, &block->outputs[i]));
        if (block->outputs[i])
            block->outputs[i]->readers++;
    }
    return NNINFER_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static nninfer_status nest(nn_onnx_source *source, nn_onnx_step *step, nn_onnx_block start) {
    start.owner = step;
    start.next = step->nested;
    start.depth = step->block->depth + 1;
    start.parts = count_parts(start.proto);
    source->nested_parts += start.parts;
    if (start.depth > MAX_DEPTH)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "subgraphs and calls of functions nest at most %d deep, and not in a circle "
                       "(node '%s')",
                       MAX_DEPTH, step->label);
    if (source->step_count + start.proto->n_nodes > NN_MAX_LAYERS)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "a model has at most %d nodes, with those of its subgraphs and calls",
                       NN_MAX_LAYERS);
    if (source->nested_parts > MAX_NESTED_PARTS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "subgraphs and calls have at most %d parts",
                       MAX_NESTED_PARTS);
    nn_onnx_block *block = step->nested = nn_arena_copy(&source->arena, &start, 1, sizeof start);
    if (!block)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_onnx_block_index(source, block));
    NN_TRY(list_ports(source, block));
    return nn_onnx_block_order(source, block, block->outputs, block->proto->n_outputs);
}

// NOLINTNEXTLINE(misc-no-recursion)
static nninfer_status open_nested(nn_onnx_source *source, nn_onnx_step *step) {
    const nn_onnx_block *around = step->block;
    for (size_t i = 0; i < step->proto->n_attributes; i++) {
        NnOnnx__Attribute *attribute = step->proto->attributes[i];
        nn_onnx_block block = {
            .attribute = attribute->name, .function = around->function, .call = around->call};
        if (!attribute->has_graph)
            continue;
        NN_TRY(nn_onnx_parse_graph(&source->parser, attribute, !around->function, &block.proto));
        NN_TRY(nest(source, step, block));
    }
    nn_onnx_block body = {.function = nn_onnx_find_function(source, step->proto), .call = step};
    if (!body.function)
        return NNINFER_OK;
    NN_TRY(nn_onnx_function_graph(source, body.function, step, &body.proto));
    return nest(source, step, body);
}

/* ---- The nodes that the outputs need ---- */

/* NULL unless a node of this block makes it. */
static nn_onnx_step *producer_in(const nn_onnx_block *block, const nn_onnx_name *name) {
    return name && name->producer && name->producer->block == block ? name->producer : NULL;
}

/* Marks the producer of `name` as needed, and adds it to the steps if it was not. */
static void need(nn_onnx_block *block, const nn_onnx_name *name) {
    nn_onnx_step *producer = producer_in(block, name);
    if (producer && !producer->needed) {
        producer->needed = true;
        block->steps[block->step_count++] = producer;
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static nninfer_status find_needed(nn_onnx_source *source, nn_onnx_block *block) {
    for (size_t i = 0; i < block->step_count; i++) {
        nn_onnx_step *step = block->steps[i];
        const NnOnnx__Node *node = step->proto;
        NN_TRY(resolve(source, block, node->inputs, node->n_inputs, &step->inputs));
        NN_TRY(resolve(source, block, node->outputs, node->n_outputs, &step->outputs));
        NN_TRY(open_nested(source, step));
        for (size_t k = 0; k < node->n_inputs + step->capture_count; k++) {
            nn_onnx_name *input = nn_onnx_operand(step, k);
            if (input && k < node->n_inputs)
                input->readers++;
            need(block, input);
        }
    }
    return NNINFER_OK;
}

/* The next producer of its operands that has no place yet, or NULL. */
static nn_onnx_step *next_wanted(nn_onnx_step *step) {
    for (; step->inputs_placed < step->proto->n_inputs + step->capture_count;
         step->inputs_placed++) {
        nn_onnx_step *producer =
            producer_in(step->block, nn_onnx_operand(step, step->inputs_placed));
        if (producer && !producer->placed)
            return producer;
    }
    return NULL;
}

/* Keeps the file's order, except that a producer that comes too late moves ahead of its reader. */
static nninfer_status put_in_order(nn_onnx_block *block) {
    size_t placed = 0;
    for (size_t i = 0; i < block->proto->n_nodes; i++)
        for (nn_onnx_step *step = &block->nodes[i]; step && step->needed && !step->placed;) {
            nn_onnx_step *wanted = next_wanted(step);
            if (!wanted) {
                step->placed = true;
                block->steps[placed++] = step;
                step = step->waiting;
            } else if (wanted->waiting) {
                return NN_FAIL(NNINFER_ERROR_MODEL, "its nodes form a cycle at '%s'",
                               wanted->label);
            } else {
                wanted->waiting = step;
                step = wanted;
            }
        }
    return NNINFER_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
nninfer_status nn_onnx_block_order(nn_onnx_source *source, nn_onnx_block *block,
                                   nn_onnx_name *const *outputs, size_t count) {
    for (size_t i = 0; i < count; i++)
        need(block, outputs[i]);
    NN_TRY(find_needed(source, block));
    return put_in_order(block);
}
