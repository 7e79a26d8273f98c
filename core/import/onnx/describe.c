#include "core/import/onnx/describe.h"

#include "core/base/json.h"
#include "core/import/onnx/labels.h"

#include <string.h>

/* Null if even the rank is open. */
static json_t *shape_json(const NnOnnx__Shape *shape) {
    json_t *sizes = shape ? json_array() : json_null();
    for (size_t i = 0; shape && i < shape->n_dims; i++) {
        const NnOnnx__Dim *dim = shape->dims[i];
        nn_json_append(&sizes, dim->has_size && dim->size >= 0 ? json_integer(dim->size)
                               : *dim->name                    ? nn_json_text(dim->name)
                                                               : json_null());
    }
    return sizes;
}

/* The type of the keys of the maps that a ZipMap makes, or NULL. */
static const char *keys_of(const nn_onnx_name *name) {
    const NnOnnx__Node *node = name && name->producer ? name->producer->proto : NULL;
    if (!node || strcmp(node->op_type, "ZipMap") != 0)
        return NULL;
    for (size_t i = 0; i < node->n_attributes; i++)
        if (node->attributes[i]->n_texts)
            return "string";
    return "int64";
}

static json_t *ports_json(const nn_onnx_source *source, NnOnnx__Port *const *ports, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const NnOnnx__TensorType *tensor = ports[i]->type ? ports[i]->type->tensor : NULL;
        const nn_onnx_name *name = nn_onnx_find(&source->top, ports[i]->name);
        const char *keys = keys_of(name);
        json_t *port = json_pack("{so ss so}", "name", nn_json_text(ports[i]->name), "type",
                                 tensor ? nn_onnx_type_name(tensor->element)
                                 : keys ? "float32"
                                        : "unknown",
                                 "shape", shape_json(tensor ? tensor->shape : NULL));
        if (nn_onnx_is_label(source, ports[i]->name))
            nn_json_set(&port, "is_label", json_true());
        if (keys)
            nn_json_set(&port, "keys", json_string(keys));
        if (name && name->optional && ports == source->model->graph->inputs)
            nn_json_set(&port, "optional", json_true());
        nn_json_append(&list, port);
    }
    return list;
}

json_t *nn_onnx_describe(const nn_onnx_source *source) {
    const NnOnnx__Model *model = source->model;
    const NnOnnx__Graph *graph = model->graph;
    json_t *opsets = json_array(), *metadata = json_object(), *initializers = json_array();
    for (size_t i = 0; i < graph->n_initializers; i++)
        nn_json_append(&initializers, nn_json_text(graph->initializers[i]->name));
    for (size_t i = 0; i < model->n_metadata; i++)
        nn_json_set_text(&metadata, model->metadata[i]->key, model->metadata[i]->value);
    for (size_t i = 0; i < model->n_opsets; i++)
        nn_json_append(&opsets, json_pack("{so sI}", "domain",
                                          nn_json_text(nn_onnx_domain(model->opsets[i]->domain)),
                                          "version", (json_int_t)model->opsets[i]->version));
    return json_pack(
        "{so so so s{so so sI so so so so so}}", "inputs",
        ports_json(source, graph->inputs, graph->n_inputs), "outputs",
        ports_json(source, graph->outputs, graph->n_outputs), "metadata", metadata, "onnx",
        "producer", nn_json_text(model->producer), "domain", nn_json_text(model->domain), "version",
        (json_int_t)model->version, "description", nn_json_text(model->description), "graph_name",
        nn_json_text(graph->name), "graph_description", nn_json_text(graph->description), "opsets",
        opsets, "initializers", initializers);
}
