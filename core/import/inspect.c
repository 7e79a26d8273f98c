/* nninfer_inspect. What an ONNX file declares stands; the rest comes from the loaded model. */
#include "core/base/api.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/import/load.h"
#include "core/import/yaml/model_file.h"
#include "core/model/model.h"

static json_t *port_json(const nninfer_graph *graph, size_t index) {
    const nninfer_port *port = &nn_graph_port(graph, index)->info;
    json_t *sizes = json_array();
    if (port->batch_axis)
        nn_json_append(&sizes, json_string("rows"));
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const char *symbol = index < graph->input_count ? nn_symbol_name(graph, index, axis) : NULL;
        int64_t size = port->shape.dims[axis];
        nn_json_append(&sizes, size != NNINFER_OPEN_SIZE ? json_integer(size)
                               : symbol && *symbol       ? nn_json_text(symbol)
                                                         : json_null());
    }
    json_t *made = json_pack("{so ss so}", "name", nn_json_text(port->name), "type",
                             nninfer_type_name(port->type), "shape", sizes);
    if (port->features)
        nn_json_set(&made, "features",
                    nn_json_texts(port->features, (size_t)nninfer_shape_count(&port->shape)));
    return made;
}

static bool lists(const json_t *ports, const json_t *port) {
    for (size_t i = 0; i < json_array_size(ports); i++)
        if (json_equal(json_object_get(json_array_get(ports, i), "name"),
                       json_object_get(port, "name")))
            return true;
    return false;
}

/* Sets `key` to the ports that the file declared there, and then any others of the graph's. */
static void set_ports(json_t **report, const char *key, const nninfer_graph *graph, size_t first,
                      size_t count) {
    json_t *declared = json_object_get(*report, key);
    json_t *list = declared ? json_incref(declared) : json_array();
    for (size_t i = first; list && i < first + count; i++) {
        json_t *port = port_json(graph, i);
        if (declared && lists(declared, port))
            json_decref(port);
        else
            nn_json_append(&list, port);
    }
    nn_json_set(report, key, list);
}

static void add_parameter(const char *name, nninfer_type type, const nninfer_array *format,
                          void *list) {
    json_t *sizes = json_array();
    for (int axis = 0; axis < format->shape.rank; axis++)
        nn_json_append(&sizes, json_integer(format->shape.dims[axis]));
    nn_json_append(list, json_pack("{so ss so}", "name", nn_json_text(name), "type",
                                   nninfer_type_name(type), "shape", sizes));
}

static json_t *bundle_json(const nn_bundle_target *target) {
    return json_pack("{so so so ss ss sI}", "release", nn_json_text(target->release), "device",
                     nn_json_text(target->device), "driver", nn_json_text(target->driver),
                     "strategy", nn_strategy_names[target->strategy], "precision",
                     nn_precision_name(target->precision), "threads", (json_int_t)target->threads);
}

static void describe(const nninfer_model *model, json_t **report) {
    const nninfer_graph *graph = &model->graph;
    json_t *parameters = json_array(), *metadata = json_object();
    nn_store_visit_parameters(graph->store, add_parameter, (void *)&parameters);
    for (size_t i = 0; i < graph->metadata_count; i++)
        nn_json_set_text(&metadata, graph->metadata[i].key, graph->metadata[i].text);
    if (!*report)
        *report = json_object();
    nn_json_set(report, "name", nn_json_text(graph->name));
    set_ports(report, "inputs", graph, 0, nn_visible_inputs(graph));
    set_ports(report, "outputs", graph, graph->input_count, nn_visible_outputs(graph));
    set_ports(report, "states", graph, nn_state_input(graph, 0), graph->state_count);
    nn_json_set(report, "metadata", metadata);
    nn_json_set(report, "labels", nn_json_texts(graph->labels, graph->label_count));
    nn_json_set(report, "parameters", parameters);
    nn_json_set(report, "unsupported", json_array());
    if (model->bundle && model->bundle->manifest)
        nn_json_set(report, "bundle", bundle_json(&model->bundle->target));
}

nninfer_status nninfer_inspect(const char *path, const nninfer_model_options *options,
                               char **json) {
    if (!path || !json)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_inspect was given NULL");
    *json = NULL;
    json_t *report = NULL;
    nninfer_model *model = NULL;
    nninfer_status status = nn_load(path, options, &report, &model);
    if (status && (status != NNINFER_ERROR_MODEL || !json_object_get(report, "inputs"))) {
        json_decref(report);
        return status;
    }
    if (model)
        describe(model, &report);
    else if (!json_object_get(report, "unsupported"))
        nn_json_set(&report, "unsupported", json_pack("[o]", nn_json_text(nninfer_error())));
    nninfer_model_release(model);
    *json = nn_json_dump(report, JSON_COMPACT);
    return *json ? NNINFER_OK : NN_OUT_OF_MEMORY();
}
