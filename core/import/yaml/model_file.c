/* The top level of the model file: ports, constants and labels. */
#include "core/import/yaml/reader.h"
#include "core/ir/constant.h"
#include "core/ir/produced.h"

#include <stdlib.h>
#include <string.h>

/* ---- Ports ---- */

/* Where a port and its value differ in shape, their open sizes are not padded. */
static void relate_shapes(nn_port *port, const nninfer_size *seen) {
    const nninfer_value *value = &port->value->base;
    bool alike = nninfer_shape_equal(&port->info.shape, &value->shape);
    for (int axis = 0; alike && axis < value->shape.rank; axis++)
        nn_size_equate(seen[axis], nninfer_size_of(value, axis));
    for (int axis = 0; !alike && axis < value->shape.rank; axis++)
        nn_size_make_exact(nninfer_size_of(value, axis));
    for (int axis = 0; !alike && axis < port->info.shape.rank; axis++)
        nn_size_make_exact(seen[axis]);
    port->sizes = seen;
}

/* Applies what callers see of the port, where that differs from its value. */
static nninfer_status describe_port(nn_reader *reader, const nn_yaml *entry, nn_port *port) {
    const nn_yaml *sizes = nn_optional(entry, "shape"), *axis = nn_optional(entry, "batch_axis");
    if (sizes) {
        nninfer_size *seen = nn_graph_alloc(reader->graph, NNINFER_MAX_RANK, sizeof *seen);
        NN_TRY(reader->graph->status);
        NN_TRY(nn_read_shape(reader, sizes, &port->info.shape, seen));
        relate_shapes(port, seen);
        if (nninfer_shape_count(&port->info.shape) != port->value->base.count)
            return NN_FAIL_AT(reader, sizes, "the shapes %s and %s of '%s' differ in size",
                              nninfer_shape_text(&port->info.shape).text,
                              nninfer_shape_text(&port->value->base.shape).text, port->info.name);
    }
    return axis ? nn_read_bool(reader, axis, "batch_axis", &port->info.batch_axis) : NNINFER_OK;
}

static nninfer_status list_features(nn_reader *reader, const nn_yaml *list, nn_names *seen,
                                    const char **features) {
    for (size_t i = 0; i < nn_item_count(list); i++) {
        const char *name = NULL;
        NN_TRY(nn_read_text(reader, nn_item(list, i), "a feature", &name));
        if (nn_names_get(seen, name))
            return NN_FAIL_AT(reader, nn_item(list, i), "the feature '%s' is listed twice", name);
        NN_TRY(nn_names_put(seen, name, name));
        features[i] = nn_graph_string(reader->graph, name);
    }
    return reader->graph->status;
}

static nninfer_status read_features(nn_reader *reader, const nn_yaml *list, nn_port *port) {
    if (!list)
        return NNINFER_OK;
    for (int axis = 0; axis < port->info.shape.rank; axis++)
        if (reader->symbols && reader->symbols[port->declared].of[axis])
            return NN_FAIL_AT(reader, list, "an input of an open size has no `features`");
    if (nn_item_count(list) != port->info.elements)
        return NN_FAIL_AT(reader, list, "there are %zu features, but the input '%s' has %zu values",
                          nn_item_count(list), port->info.name, port->info.elements);
    const char **features = nn_graph_alloc(reader->graph, port->info.elements + 1, sizeof(char *));
    nn_names seen = {0};
    nninfer_status status =
        features ? list_features(reader, list, &seen, features) : reader->graph->status;
    nn_names_free(&seen);
    port->info.features = features;
    return status;
}

static nninfer_status read_input(nn_reader *reader, const nn_yaml *name, const nn_yaml *entry) {
    nninfer_graph *graph = reader->graph;
    const nn_yaml *sizes = entry, *features = nn_optional(entry, "features");
    if (entry->kind == NN_YAML_MAPPING) {
        NN_TRY(nn_check_keys(
            reader, entry, "an input",
            (const char *const[]){"shape", "type", "batch_axis", "reshape", "features", NULL}));
        if (!nn_optional(entry, "shape") && (!features || nn_optional(entry, "reshape")))
            return NN_FAIL_AT(reader, entry, "the input '%s' needs a `shape`", name->text);
        sizes = nn_optional(entry, nn_optional(entry, "reshape") ? "reshape" : "shape");
    }
    const char *text = NULL;
    nninfer_type type = NNINFER_FLOAT32;
    nninfer_shape shape = {1, {(int64_t)nn_item_count(features)}};
    NN_TRY(nn_read_text(reader, name, "an input's name", &text));
    NN_TRY(nn_read_element_type(reader, entry, &type));
    nninfer_size open[NNINFER_MAX_RANK] = {{shape.dims[0]}};
    if (sizes)
        NN_TRY(nn_read_shape(reader, sizes, &shape, open));
    const nninfer_value *value = nn_graph_add_open_input(graph, text, type, &shape, open);
    NN_TRY(graph->status);
    NN_TRY(describe_port(reader, entry, &graph->inputs[graph->input_count - 1]));
    NN_TRY(read_features(reader, features, &graph->inputs[graph->input_count - 1]));
    reader->previous = graph->input_count == 1 ? value : NULL;
    return nn_define(reader, name, value);
}

static nninfer_status read_inputs(nn_reader *reader, const nn_yaml *root) {
    const nn_yaml *one = nn_optional(root, "input"), *several = nn_optional(root, "inputs");
    if (one && several)
        return NN_FAIL_AT(reader, several, "give `input` or `inputs`, not both");
    const nn_yaml *name = &(nn_yaml){.text = "input", .line = one ? one->line : 0};
    nn_yaml alone = {NN_YAML_MAPPING, .keys = &name, .items = &one, .count = 1};
    if (one)
        several = &alone;
    if (!several)
        return NN_FAIL_AT(reader, root, "the model needs `input`: one sample's width or shape");
    if (several->kind != NN_YAML_MAPPING || several->count == 0)
        return NN_MISMATCH(reader, several, "inputs", "a mapping of names to shapes");
    NN_TRY(nn_bind_sizes(reader, several));
    for (size_t i = 0; i < several->count; i++)
        NN_TRY(read_input(reader, several->keys[i], several->items[i]));
    return NNINFER_OK;
}

static nninfer_status read_output(nn_reader *reader, const nn_yaml *name, const nn_yaml *entry) {
    nninfer_graph *graph = reader->graph;
    const nn_yaml *source = entry;
    if (entry->kind == NN_YAML_MAPPING) {
        NN_TRY(nn_check_keys(reader, entry, "an output",
                             (const char *const[]){"from", "shape", "batch_axis", NULL}));
        source = nn_optional(entry, "from");
    }
    nn_yaml reference = *(nn_yaml_is_null(source) ? name : source);
    reference.plain = false; /* a name, even if it looks like a number */
    const char *text = NULL;
    const nninfer_value *value = NULL;
    NN_TRY(nn_read_text(reader, name, "an output", &text));
    NN_TRY(nn_read_source(reader, &reference, &value));
    nninfer_add_output(graph, text, value);
    NN_TRY(graph->status);
    return describe_port(reader, entry, &graph->outputs[graph->output_count - 1]);
}

static bool is_next_state(const nninfer_graph *graph, const nninfer_value *value) {
    for (size_t i = 0; i < graph->state_count; i++)
        if (&graph->states[i].next.value->base == value)
            return true;
    return false;
}

static nninfer_status read_outputs(nn_reader *reader, const nn_yaml *outputs) {
    if (!outputs) {
        for (size_t i = 0; i < reader->result_count; i++)
            if (i == 0 || !is_next_state(reader->graph, reader->results[i].value))
                nninfer_add_output(reader->graph, reader->results[i].name,
                                   reader->results[i].value);
        return reader->graph->status;
    }
    bool renamed = outputs->kind == NN_YAML_MAPPING;
    size_t count = renamed ? outputs->count : nn_item_count(outputs);
    if (count == 0)
        return NN_FAIL_AT(reader, outputs, "`outputs` is empty");
    for (size_t i = 0; i < count; i++)
        NN_TRY(renamed ? read_output(reader, outputs->keys[i], outputs->items[i])
                       : read_output(reader, nn_item(outputs, i), nn_item(outputs, i)));
    return NNINFER_OK;
}

/* A graph that is incomplete has its inputs, but no values to replace them. */
static nninfer_status read_state(nn_reader *reader, const nn_yaml *state) {
    nninfer_graph *graph = reader->graph;
    if (state && state->kind != NN_YAML_MAPPING)
        return NN_MISMATCH(reader, state, "state", "a mapping of inputs to what replaces them");
    for (size_t i = 0; state && i < state->count; i++) {
        const char *name = NULL;
        const nninfer_value *input = NULL, *next = NULL;
        NN_TRY(nn_read_text(reader, state->keys[i], "a state", &name));
        for (size_t k = 0; k < graph->input_count; k++)
            input =
                strcmp(graph->inputs[k].info.name, name) ? input : &graph->inputs[k].value->base;
        if (!input)
            return NN_FAIL_AT(reader, state->keys[i], "the state '%s' is not among the inputs",
                              name);
        if (graph->incomplete)
            next = &graph->outputs->value->base;
        else
            NN_TRY(nn_read_source(reader, state->items[i], &next));
        nninfer_add_state(graph, input, next);
    }
    return graph->status;
}

/* ---- The other sections ---- */

static nninfer_status read_version(nn_reader *reader, const nn_yaml *node) {
    double version = 1;
    if (node && (!nn_yaml_real(node, &version) || !(version >= 1)))
        return NN_MISMATCH(reader, node, "version", "a number from 1");
    if (node && version > NN_MODEL_FILE_VERSION)
        return NN_FAIL_AT(reader, node,
                          "the file is of version %s, but nninfer %s reads up to version %d",
                          node->text, NNINFER_VERSION, NN_MODEL_FILE_VERSION);
    reader->integers = version < 2 ? NN_INTEGERS_AS_COMPUTED : NN_INTEGERS_AS_STORED;
    return NNINFER_OK;
}

static nninfer_status read_name(nn_reader *reader, const nn_yaml *node) {
    const char *name = NULL;
    if (!node)
        return NNINFER_OK;
    NN_TRY(nn_read_text(reader, node, "name", &name));
    reader->graph->name = nn_graph_string(reader->graph, name);
    return reader->graph->status;
}

static nninfer_status read_metadata(nn_reader *reader, const nn_yaml *metadata) {
    if (!metadata || reader->graph->rebuilt)
        return NNINFER_OK;
    if (metadata->kind != NN_YAML_MAPPING)
        return NN_MISMATCH(reader, metadata, "metadata", "a mapping of names to text");
    if (metadata->count > NN_MAX_METADATA)
        return NN_FAIL_AT(reader, metadata, "metadata has at most %d entries", NN_MAX_METADATA);
    for (size_t i = 0; i < metadata->count; i++) {
        if (metadata->items[i]->kind != NN_YAML_SCALAR)
            return NN_MISMATCH(reader, metadata->items[i], "metadata", "text (try quotes)");
        nn_graph_add_metadata(reader->graph, metadata->keys[i]->text, metadata->items[i]->text);
    }
    return reader->graph->status;
}

static nninfer_status read_constants(nn_reader *reader, const nn_yaml *constants) {
    if (constants && constants->kind != NN_YAML_MAPPING)
        return NN_MISMATCH(reader, constants, "constants", "a mapping of names to values");
    for (size_t i = 0; constants && i < constants->count; i++) {
        const char *name = NULL;
        const nninfer_value *value = NULL;
        NN_TRY(nn_read_text(reader, constants->keys[i], "a constant's name", &name));
        NN_TRY(nn_read_value(reader, constants->items[i], &value));
        if (!value->data)
            return NN_FAIL_AT(reader, constants->items[i], "the constant '%s' is an input", name);
        NN_TRY(nn_define(reader, constants->keys[i], value));
    }
    return NNINFER_OK;
}

static nninfer_status read_layers(nn_reader *reader, const nn_yaml *root) {
    const nn_yaml *layers = nn_optional(root, "layers");
    if (nn_item_count(layers) == 0 && !nn_optional(root, "outputs"))
        return NN_FAIL_AT(reader, layers ? layers : root, "the model has no `layers`");
    return nn_read_layers(reader, layers);
}

bool nn_labels_fit(const nninfer_graph *graph) {
    for (size_t i = 0; i < graph->output_count; i++) {
        const nninfer_value *value = &graph->outputs[i].value->base;
        if (!nn_is_real(value->type) || value->count == (int64_t)graph->label_count ||
            nninfer_width(value) == (int64_t)graph->label_count)
            return true;
    }
    return false;
}

static nninfer_status read_labels(nn_reader *reader, const nn_yaml *labels) {
    nninfer_graph *graph = reader->graph;
    if (!labels)
        return NNINFER_OK;
    if (labels->kind != NN_YAML_LIST)
        return NN_MISMATCH(reader, labels, "labels", "a list");
    for (size_t i = 0; i < labels->count; i++) {
        if (labels->items[i]->kind != NN_YAML_SCALAR)
            return NN_MISMATCH(reader, labels->items[i], "a label", "text (try quotes)");
        nn_graph_add_label(graph, labels->items[i]->text);
    }
    NN_TRY(graph->status);
    if (labels->count && !nn_labels_fit(graph))
        return NN_FAIL_AT(reader, labels, "there are %zu labels, but the output '%s' is %s",
                          labels->count, graph->outputs[0].info.name,
                          nninfer_shape_text(&graph->outputs[0].info.shape).text);
    return NNINFER_OK;
}

static nninfer_status read_model(nn_reader *reader) {
    static const char *const keys[] = {"version", "name",      "input",    "inputs",
                                       "weights", "constants", "layers",   "state",
                                       "outputs", "labels",    "metadata", NULL};
    const nn_yaml *root = reader->document->root;
    NN_TRY(read_version(reader, nn_optional(root, "version")));
    NN_TRY(nn_check_keys(reader, root, "the model", keys));
    NN_TRY(read_name(reader, nn_optional(root, "name")));
    NN_TRY(read_metadata(reader, nn_optional(root, "metadata")));
    NN_TRY(read_inputs(reader, root));
    if (!reader->shapes)
        NN_TRY(nn_open_weights(reader, nn_optional(root, "weights")));
    NN_TRY(read_constants(reader, nn_optional(root, "constants")));
    NN_TRY(read_layers(reader, root));
    NN_TRY(read_state(reader, nn_optional(root, "state")));
    NN_TRY(read_outputs(reader, nn_optional(root, "outputs")));
    return read_labels(reader, nn_optional(root, "labels"));
}

static void add_place(const nn_reader *reader) {
    if (reader->layer)
        nn_error_context("layer '%s'", reader->layer);
    if (reader->line)
        nn_error_context("%s:%zu", reader->path, reader->line);
    else
        nn_error_context("%s", reader->path);
}

/* `reader` has its document, graph, options, and shapes or guess. */
static nninfer_status read_once(nn_reader *reader) {
    const nninfer_model_options *options = reader->options;
    reader->path = reader->document->path;
    reader->listener = (nn_listener){options->listener, options->user};
    nn_graph_share_store(reader->graph, &reader->document->tensors);
    nninfer_status status = read_model(reader);
    if (status && status != NNINFER_CANCELLED)
        add_place(reader);
    for (size_t i = 0; i < reader->weights_count; i++)
        nn_safetensors_close(&reader->weights[i]);
    nn_names_free(&reader->values);
    nn_names_free(&reader->tensors);
    nn_names_free(&reader->sizes);
    nn_arena_free(&reader->arena);
    return status;
}

static nninfer_status read_again(nn_source *source, nninfer_graph *graph,
                                 const nninfer_shape *shapes,
                                 const nninfer_model_options *options) {
    nn_document *document = (nn_document *)source;
    nninfer_status status = read_once(&(nn_reader){document, options, shapes, .graph = graph});
    if (status != NNINFER_ERROR_MODEL || !nn_graph_forgive(graph))
        return status;
    graph->output_count = graph->state_count = 0;
    for (size_t i = 0; i < options->output_count; i++)
        nn_graph_add_unknown_output(graph, options->outputs[i], NNINFER_FLOAT32, 1);
    NN_TRY(graph->status);
    return read_state(&(nn_reader){document, .graph = graph}, nn_optional(document->root, "state"));
}

static void free_document(nn_source *source) {
    nn_document *document = (nn_document *)source;
    nn_names_free(&document->stored);
    nn_graph_free(&document->tensors);
    nn_arena_free(&document->arena);
    free(document);
}

static nninfer_status parse(nn_document *document, const nninfer_model_options *options) {
    nn_reader place = {.path = document->path};
    nn_bytes text;
    NN_TRY(nn_notify(&(nn_listener){options->listener, options->user},
                     (nninfer_event){.kind = NNINFER_EVENT_LOAD, .name = place.path}));
    NN_TRY(nn_file_load(document->files, place.path, &text));
    nninfer_status status = nn_yaml_parse(text, &document->arena, &document->root, &place.line);
    nn_bytes_free(&text);
    if (status)
        add_place(&place);
    return status;
}

/* With open sizes it tries each guess, and then the first again, for its message. */
static nninfer_status read_first(nn_document *document, nninfer_graph *graph,
                                 const nninfer_model_options *options) {
    const char *name = nn_arena_string(&document->arena, graph->name);
    for (const int64_t *guess = NN_SIZE_GUESSES; name; guess++) {
        nn_reader reader = {document, options, .guess = *guess ? *guess : NN_SIZE_GUESSES[0],
                            .graph = graph};
        nninfer_status status = read_once(&reader);
        document->source.symbols = reader.symbols;
        if (status != NNINFER_ERROR_MODEL || !reader.symbols || !*guess)
            return status;
        nn_graph_free(graph);
        NN_TRY(nn_graph_init(graph, name, options->layer_types));
    }
    return NNINFER_ERROR_MEMORY;
}

nninfer_status nn_model_file_read(nninfer_graph *graph, const nn_files *files, const char *path,
                                  const nninfer_model_options *options, bool *spells_folder) {
    nn_document *document = calloc(1, sizeof *document);
    if (!document)
        return NN_OUT_OF_MEMORY();
    document->source = (nn_source){read_again, free_document};
    document->files = files;
    nn_graph_share_store(&document->tensors, graph);
    document->path = nn_arena_string(&document->arena, path);
    nninfer_status status = document->path ? parse(document, options) : NNINFER_ERROR_MEMORY;
    if (status == NNINFER_OK)
        status = read_first(document, graph, options);
    if (status == NNINFER_OK) {
        nn_graph_seal(&document->tensors);
        status = document->tensors.status;
    }
    *spells_folder = document->spells_folder;
    document->files = NULL;
    if (status == NNINFER_OK && (document->source.symbols || nn_graph_reads_back(graph)))
        graph->source = &document->source;
    else
        free_document(&document->source);
    return status;
}
