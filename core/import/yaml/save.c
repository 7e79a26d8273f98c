/* Saving a finished graph as a model file, from the registry's tables alone. */
#include "core/base/error.h"
#include "core/base/path.h"
#include "core/import/yaml/emitter.h"
#include "core/import/yaml/model_file.h"
#include "core/import/yaml/outline.h"
#include "core/ir/loop.h"
#include "core/model/model.h"

static void emit_pair(nn_emitter *out, const char *key, const char *text) {
    nn_emit_text(out, key);
    nn_emit_text(out, text);
}

static void emit_flag(nn_emitter *out, const char *key, bool value) {
    nn_emit_text(out, key);
    nn_emit_word(out, value ? "true" : "false");
}

static void emit_shape(nn_emitter *out, const char *key, const nninfer_shape *shape) {
    nn_emit_text(out, key);
    nn_emit_integers(out, shape->dims, (size_t)shape->rank);
}

static void emit_names(nn_emitter *out, const char *key, const char *const *names, size_t count) {
    nn_emit_text(out, key);
    nn_emit_list(out, NN_ON_ONE_LINE);
    for (size_t i = 0; i < count; i++)
        nn_emit_text(out, names[i]);
    nn_emit_list_end(out);
}

/* ---- Ports and constants ---- */

static void emit_input(nn_emitter *out, const nn_port *port) {
    const nninfer_value *value = &port->value->base;
    bool reshaped = !nninfer_shape_equal(&value->shape, &port->info.shape);
    if (value->type == NNINFER_FLOAT32 && port->info.batch_axis && !reshaped &&
        !port->info.features) {
        emit_shape(out, port->info.name, &value->shape);
        return;
    }
    nn_emit_text(out, port->info.name);
    nn_emit_mapping(out, NN_ON_ONE_LINE);
    emit_shape(out, "shape", &port->info.shape);
    if (value->type != NNINFER_FLOAT32)
        emit_pair(out, "type", nninfer_type_name(value->type));
    if (!port->info.batch_axis)
        emit_flag(out, "batch_axis", false);
    if (reshaped)
        emit_shape(out, "reshape", &value->shape);
    if (port->info.features)
        emit_names(out, "features", port->info.features, port->info.elements);
    nn_emit_mapping_end(out);
}

static void emit_output(nn_emitter *out, const nn_outline *outline, const nn_port *port) {
    const char *source = nn_outline_name(outline, &port->value->base);
    bool reshaped = !nninfer_shape_equal(&port->value->base.shape, &port->info.shape);
    if (port->info.batch_axis && !port->info.constant && !reshaped) {
        emit_pair(out, port->info.name, source);
        return;
    }
    nn_emit_text(out, port->info.name);
    nn_emit_mapping(out, NN_ON_ONE_LINE);
    emit_pair(out, "from", source);
    if (reshaped)
        emit_shape(out, "shape", &port->info.shape);
    emit_flag(out, "batch_axis", port->info.batch_axis);
    nn_emit_mapping_end(out);
}

static void emit_elements(nn_emitter *out, const nninfer_value *value) {
    if (value->shape.rank)
        nn_emit_list(out, NN_ON_ONE_LINE);
    for (int64_t i = 0; i < value->count; i++)
        if (nn_is_real(value->type))
            nn_emit_real(out, nninfer_get_real(value->type, value->data, i),
                         value->type != NNINFER_FLOAT64);
        else
            nn_emit_integer(out, nninfer_get_integer(value->type, value->data, i));
    if (value->shape.rank)
        nn_emit_list_end(out);
}

static void emit_constant(nn_emitter *out, const nn_named_value *constant) {
    const nninfer_value *value = constant->value;
    nn_emit_text(out, constant->name);
    if (value->type == NNINFER_FLOAT32 && value->shape.rank <= 1) {
        emit_elements(out, value);
        return;
    }
    nn_emit_mapping(out, NN_ON_ONE_LINE);
    emit_pair(out, "type", nninfer_type_name(value->type));
    if (value->shape.rank > 1)
        emit_shape(out, "shape", &value->shape);
    nn_emit_text(out, "values");
    emit_elements(out, value);
    nn_emit_mapping_end(out);
}

/* ---- Layers ---- */

static bool is_preset(const nninfer_attribute *attribute, const nninfer_setting *setting) {
    if (attribute->kind == NNINFER_ATTRIBUTE_INTS)
        return !attribute->required && setting->length == 0;
    return !attribute->required && setting->number == attribute->preset;
}

static void emit_settings(nn_emitter *out, const nninfer_node *node) {
    const nninfer_setting *setting = node->settings;
    for (const nninfer_attribute *each = nninfer_attributes_of(node->type); each->name;
         each++, setting++) {
        if (is_preset(each, setting))
            continue;
        nn_emit_text(out, each->name);
        if (each->kind == NNINFER_ATTRIBUTE_INTS)
            nn_emit_integers(out, setting->list, setting->length);
        else if (each->kind == NNINFER_ATTRIBUTE_CHOICE)
            nn_emit_text(out, each->choices[(size_t)setting->number]);
        else if (each->kind == NNINFER_ATTRIBUTE_BOOL)
            nn_emit_word(out, setting->number != 0 ? "true" : "false");
        else if (each->kind == NNINFER_ATTRIBUTE_INT)
            nn_emit_integer(out, (int64_t)setting->number);
        else
            nn_emit_real(out, setting->number, false);
    }
}

static bool is_weight(const nninfer_node *node, size_t input) {
    return input < nn_operand_count(node->type) &&
           (nninfer_operands_of(node->type)[input].flags & NNINFER_OPERAND_WEIGHT);
}

/* `previous` names the value that a layer reads when it has no `from`, or is NULL. */
static void emit_sources(nn_emitter *out, const nn_outline *outline, const nninfer_node *node,
                         const char *previous) {
    size_t end = node->input_count;
    while (end && (is_weight(node, end - 1) || !node->inputs[end - 1]))
        end--;
    if (end == 0 || (end == 1 && nn_outline_name(outline, node->inputs[0]) == previous))
        return;
    nn_emit_text(out, "from");
    nn_emit_list(out, NN_ON_ONE_LINE);
    for (size_t i = 0; i < end; i++) {
        if (is_weight(node, i))
            continue;
        if (node->inputs[i])
            nn_emit_text(out, nn_outline_name(outline, node->inputs[i]));
        else
            nn_emit_word(out, "null");
    }
    nn_emit_list_end(out);
}

static bool is_found_unasked(const char *tensor, const char *layer, const char *operand) {
    size_t length = strlen(layer);
    return !strncmp(tensor, layer, length) && tensor[length] == '.' &&
           !strcmp(tensor + length + 1, operand);
}

static void emit_weights(nn_emitter *out, const nn_outline *outline, const nn_entry *entry) {
    const nninfer_node *node = &entry->node->base;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!is_weight(node, i))
            continue;
        const char *operand = nninfer_operands_of(node->type)[i].name;
        if (!node->inputs[i])
            emit_flag(out, operand, false);
        else if (!is_found_unasked(nn_outline_name(outline, node->inputs[i]), entry->name, operand))
            emit_pair(out, operand, nn_outline_name(outline, node->inputs[i]));
    }
}

static void emit_activation(nn_emitter *out, const nninfer_graph *graph, const nninfer_node *node) {
    const char *type = nn_registry_name(&graph->registry, node->type);
    const nninfer_attribute *attributes = nninfer_attributes_of(node->type);
    bool bare = true;
    for (size_t i = 0; attributes[i].name; i++)
        bare &= is_preset(&attributes[i], &node->settings[i]);
    if (bare) {
        emit_pair(out, "activation", type);
        return;
    }
    nn_emit_text(out, "activation");
    nn_emit_mapping(out, NN_ON_ONE_LINE);
    emit_pair(out, "type", type);
    emit_settings(out, node);
    nn_emit_mapping_end(out);
}

/* Of what the copy with this id was made from. */
static const char *source_name(const nn_outline *outline, size_t id) {
    return nn_outline_name(outline, outline->graph->values[id]->base.producer->inputs[0]);
}

/* Leaves its list of layers open. */
static void emit_loop(nn_emitter *out, const nn_outline *outline, const nn_loop *loop) {
    const nninfer_graph *graph = outline->graph;
    nn_emit_mapping(out, NN_ON_MANY_LINES);
    if (!loop->conditional || loop->trips.value < INT64_MAX) {
        nn_emit_text(out, "times");
        nn_emit_integer(out, loop->trips.value);
    }
    if (loop->conditional)
        emit_pair(out, "while", outline->names[loop->variables[0]]);
    nn_emit_text(out, "states");
    nn_emit_mapping(out, NN_ON_MANY_LINES);
    for (size_t i = 0; i < loop->count; i++) {
        nn_emit_text(out, outline->names[loop->variables[i]]);
        nn_emit_mapping(out, NN_ON_ONE_LINE);
        emit_pair(out, "first", source_name(outline, loop->variables[i]));
        emit_pair(out, "next", source_name(outline, loop->carried[i]));
        nn_emit_mapping_end(out);
    }
    nn_emit_mapping_end(out);
    nn_emit_text(out, "gives");
    nn_emit_mapping(out, NN_ON_ONE_LINE);
    for (size_t i = 0; i < graph->node_count; i++) {
        size_t id = nn_value_of(graph->nodes[i]->base.output)->id;
        if (graph->nodes[i]->loop == loop && graph->nodes[i]->loop_part == NN_LEAVES)
            emit_pair(out, outline->names[id], source_name(outline, id));
    }
    nn_emit_mapping_end(out);
    nn_emit_text(out, "layers");
    nn_emit_list(out, NN_ON_MANY_LINES);
}

static void emit_border(nn_emitter *out, const nn_outline *outline, const nn_node *node) {
    if (node->loop_part == NN_ENTERS) {
        emit_loop(out, outline, node->loop);
        return;
    }
    nn_emit_list_end(out);
    nn_emit_mapping_end(out);
}

static void emit_layers(nn_emitter *out, const nn_outline *outline) {
    const nninfer_graph *graph = outline->graph;
    const char *previous =
        graph->input_count == 1 ? nn_outline_name(outline, &graph->inputs[0].value->base) : NULL;
    nn_emit_text(out, "layers");
    nn_emit_list(out, NN_ON_MANY_LINES);
    for (size_t i = 0; i < outline->entry_count; i++) {
        const nn_entry *entry = &outline->entries[i];
        if (entry->node->loop) {
            emit_border(out, outline, entry->node);
            previous = NULL;
            continue;
        }
        nninfer_strategy strategy = graph->layers[entry->node->layer].strategy;
        nn_emit_mapping(out, NN_ON_ONE_LINE);
        emit_pair(out, "name", entry->name);
        emit_pair(out, "type", nn_registry_name(&graph->registry, entry->node->base.type));
        emit_sources(out, outline, &entry->node->base, previous);
        emit_settings(out, &entry->node->base);
        emit_weights(out, outline, entry);
        if (entry->activation)
            emit_activation(out, graph, &entry->activation->base);
        if (strategy != NNINFER_STRATEGY_AUTO)
            emit_pair(out, "strategy", nn_strategy_names[strategy]);
        nn_emit_mapping_end(out);
        previous = entry->name;
    }
    nn_emit_list_end(out);
}

/* ---- The file ---- */

/* The oldest that serves, so that the most releases read the file. */
static int version_for(const nn_outline *outline) {
    for (size_t i = 0; i < outline->tensor_count; i++) {
        nninfer_type type = outline->tensors[i].value->type;
        if (!nn_is_real(type) && nn_types[type].computed != type)
            return 2;
    }
    return outline->graph->state_count ? 2 : 1;
}

static void emit_model(nn_emitter *out, const nn_outline *outline, const char *weights) {
    const nninfer_graph *graph = outline->graph;
    nn_emit_mapping(out, NN_ON_MANY_LINES);
    nn_emit_text(out, "version");
    nn_emit_integer(out, version_for(outline));
    if (graph->name[0])
        emit_pair(out, "name", graph->name);
    nn_emit_text(out, "inputs");
    nn_emit_mapping(out, NN_ON_MANY_LINES);
    for (size_t i = 0; i < graph->input_count; i++)
        emit_input(out, &graph->inputs[i]);
    nn_emit_mapping_end(out);
    if (outline->tensor_count)
        emit_pair(out, "weights", weights);
    if (outline->constant_count) {
        nn_emit_text(out, "constants");
        nn_emit_mapping(out, NN_ON_MANY_LINES);
        for (size_t i = 0; i < outline->constant_count; i++)
            emit_constant(out, &outline->constants[i]);
        nn_emit_mapping_end(out);
    }
    emit_layers(out, outline);
    if (graph->state_count) {
        nn_emit_text(out, "state");
        nn_emit_mapping(out, NN_ON_MANY_LINES);
        for (size_t i = 0; i < graph->state_count; i++)
            emit_pair(out, graph->inputs[nn_state_input(graph, i)].info.name,
                      nn_outline_name(
                          outline, &nn_graph_port(graph, nn_state_output(graph, i))->value->base));
        nn_emit_mapping_end(out);
    }
    nn_emit_text(out, "outputs");
    nn_emit_mapping(out, NN_ON_MANY_LINES);
    for (size_t i = 0; i < nn_visible_outputs(graph); i++)
        emit_output(out, outline, &graph->outputs[i]);
    nn_emit_mapping_end(out);
    if (graph->label_count && nn_labels_fit(graph))
        emit_names(out, "labels", graph->labels, graph->label_count);
    if (graph->metadata_count) {
        nn_emit_text(out, "metadata");
        nn_emit_mapping(out, NN_ON_MANY_LINES);
        for (size_t i = 0; i < graph->metadata_count; i++)
            emit_pair(out, graph->metadata[i].key, graph->metadata[i].text);
        nn_emit_mapping_end(out);
    }
    nn_emit_mapping_end(out);
}

/* Neither file is replaced until both are whole. */
static nninfer_status write_files(nn_emitter *out, const nninfer_model *model,
                                  const nn_outline *outline, const char *path) {
    char weights[NN_MAX_PATH];
    if (nn_format(weights, sizeof weights, "%.*s.safetensors",
                  (int)(nn_path_extension(path) - path), path) >= (int)sizeof weights)
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: the name is too long", path);
    NN_TRY(outline->tensor_count ? nn_model_check_pair(model, path, weights)
                                 : nn_model_check_target(model, path));
    emit_model(out, outline, nn_path_name(weights));
    NN_TRY(nn_emitter_end(out));
    nn_draft text = {0}, tensors = {0};
    nninfer_status status = nn_draft_write(
        &text, path, &(nn_bytes){(unsigned char *)out->text.data, out->text.length}, 1);
    if (!status && outline->tensor_count)
        status = nn_safetensors_write(&tensors, weights, outline->tensors, outline->tensor_count);
    if (!status)
        status = nn_commit_with_weights(&text, &tensors, path);
    nn_draft_discard(&text);
    nn_draft_discard(&tensors);
    return status;
}

nninfer_status nninfer_model_save(const nninfer_model *model, const char *path) {
    if (!model || !path)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_model_save was given NULL");
    if (!nn_path_is_yaml(path))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%s: a model is saved as a .yaml or .yml file",
                       path);
    if (nninfer_model_reads_back(model))
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "a model whose sizes depend on the data cannot be saved");
    if (model->shapes)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "to save a model, fix its open sizes by shape hints");
    if (model->graph.half_tensors)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "to save a model, load it without half_tensors");
    nn_outline outline;
    nn_emitter out;
    nn_emitter_begin(&out);
    nninfer_status status = nn_outline_make(&model->graph, &outline);
    if (!status)
        status = write_files(&out, model, &outline, path);
    nn_emitter_free(&out);
    nn_outline_free(&outline);
    return status;
}
