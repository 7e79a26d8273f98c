#include "tests/onnx/writer.h"

#include "core/api/internal.h"
#include "core/api/run.h"
#include "core/api/session.h"
#include "core/import/onnx/schema.pb-c.h"
#include "nninfer/layer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    char **items;
    size_t count;
} words;

/* A list with room for one more item. It doubles whenever its length is a power of two. */
static void *grown(void *items, size_t count, size_t size) {
    if (count & (count - 1))
        return items;
    void *larger = test_alloc(2 * count + 2, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

static words split(const char *text, const char *separators) {
    words result = {0};
    char *rest = NULL;
    for (char *word = strtok_r(test_format("%s", text), separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        result.items = grown(result.items, result.count, sizeof word);
        result.items[result.count++] = strcmp(word, "_") ? word : "";
    }
    return result;
}

static void *new_message(const ProtobufCMessageDescriptor *descriptor) {
    void *message = test_alloc(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

#define NEW(name) new_message(&nn_onnx__##name##__descriptor)

/* Appends to a repeated field, and is the new item. */
#define APPEND(message, field, item) \
    ((message)->field = \
         grown((message)->field, (message)->n_##field, sizeof(ProtobufCBinaryData)), \
     (message)->field[(message)->n_##field++] = (item))

#define SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

static int64_t integer(const char *text) { return strtoll(text, NULL, 10); }

/* An integer in plain digits is read exactly. */
static void set_number(nninfer_type type, void *data, size_t index, const char *text) {
    if (type == NNINFER_INT64 && !text[strspn(text, "-0123456789")])
        nninfer_set_integer(type, data, (int64_t)index, integer(text));
    else
        nninfer_set_real(type, data, (int64_t)index, strtod(text, NULL));
}

/* The four types of a graph come first, in its order. */
static size_t type_index(const char *name) {
    static const char *const names[] = {"f32", "i64", "i32", "bool", "u8", "u32",
                                        "u64", "f64", "i8",  "f16",  "c64"};
    size_t index = 0;
    while (index + 1 < COUNT_OF(names) && strcmp(names[index], name) != 0)
        index++;
    return index;
}

static const int type_codes[] = {1, 7, 6, 9, 2, 12, 13, 11, 3, 10, 14};

static void add_input(NnOnnx__Graph *graph, char *name, const char *type) {
    NnOnnx__Port *port = APPEND(graph, inputs, NEW(port));
    port->name = name;
    if (!type)
        return;
    words parts = split(type, "[],");
    port->type = NEW(type);
    NnOnnx__TensorType *tensor = port->type->tensor = NEW(tensor_type);
    SET(tensor, element, type_codes[type_index(parts.items[0])]);
    tensor->shape = strchr(type, '[') ? NEW(shape) : NULL;
    for (size_t i = 1; tensor->shape && i < parts.count; i++) {
        NnOnnx__Dim *dim = APPEND(tensor->shape, dims, NEW(dim));
        if (isalpha((unsigned char)*parts.items[i]))
            dim->name = parts.items[i];
        else if (*parts.items[i] != '?')
            SET(dim, size, integer(parts.items[i]));
    }
}

static void add_entry(NnOnnx__Tensor *tensor, char *key, char *value) {
    NnOnnx__Entry *entry = APPEND(tensor, external, NEW(entry));
    entry->key = key;
    entry->value = value;
}

static void add_typed(NnOnnx__Tensor *tensor, const char *text) {
    if (tensor->type == 1)
        APPEND(tensor, floats, strtof(text, NULL));
    else if (tensor->type == 7)
        APPEND(tensor, int64s, integer(text));
    else if (tensor->type == 11)
        APPEND(tensor, doubles, strtod(text, NULL));
    else if (tensor->type > 11)
        APPEND(tensor, uint64s, strtoull(text, NULL, 10));
    else
        APPEND(tensor, int32s, (int32_t)integer(text));
}

/* `word` is the name, the type and the values. */
static void add_weight(NnOnnx__Graph *graph, const char *form, char **word, size_t length) {
    words parts = split(word[1], "[],");
    size_t type = type_index(parts.items[0]), count = 1;
    NnOnnx__Tensor *tensor = APPEND(graph, initializers, NEW(tensor));
    tensor->name = word[0];
    SET(tensor, type, type_codes[type]);
    for (size_t i = 1; i < parts.count; i++)
        count *= (size_t)APPEND(tensor, dims, integer(parts.items[i]));
    if (!strcmp(form, "external")) {
        SET(tensor, is_external, true);
        add_entry(tensor, "location", word[2]);
        add_entry(tensor, "offset", word[3]);
        return;
    }
    count = length > 2 ? length - 2 : count;
    if (strcmp(form, "typed") != 0)
        SET(tensor, raw,
            ((ProtobufCBinaryData){count * nninfer_type_size((nninfer_type)type),
                                   test_alloc(count + 1, sizeof(int64_t))}));
    for (size_t i = 0; i < count; i++) {
        if (!tensor->has_raw)
            add_typed(tensor, length > 2 ? word[2 + i] : test_format("%zu", i + 1));
        else if (length > 2)
            set_number((nninfer_type)type, tensor->raw.data, i, word[2 + i]);
        else
            nninfer_set_real((nninfer_type)type, tensor->raw.data, (int64_t)i, (double)i + 1);
    }
}

/* The model's graph, or a graph or function that is being written. */
typedef struct scope {
    const char *name;
    NnOnnx__Graph *graph;
    NnOnnx__Function *function;
    struct scope *outer, *previous; /* among all so far */
} scope;

static ProtobufCBinaryData pack_graph(const scope *latest, const char *name) {
    while (strcmp(latest->name, name) != 0)
        latest = latest->previous;
    uint8_t *bytes = test_alloc(nn_onnx__graph__get_packed_size(latest->graph) + 1, 1);
    return (ProtobufCBinaryData){nn_onnx__graph__pack(latest->graph, bytes), bytes};
}

static NnOnnx__Attribute *new_attribute(const scope *latest, const char *text) {
    words parts = split(text, strchr(text, '[') ? "=[]," : "=");
    NnOnnx__Attribute *attribute = NEW(attribute);
    attribute->name = parts.items[0];
    if (*parts.items[1] == '$') {
        attribute->reference = parts.items[1] + 1;
        return attribute;
    }
    if (*parts.items[1] == '@') {
        SET(attribute, kind, 5);
        SET(attribute, graph, pack_graph(latest, parts.items[1] + 1));
        return attribute;
    }
    bool list = strchr(text, '[');
    bool real = strchr(text, '.') || !strcmp(parts.items[1], "nan");
    int kind = real ? 1 : isalpha((unsigned char)*parts.items[1]) ? 3 : 2;
    SET(attribute, kind, kind + (list ? 5 : 0));
    for (size_t i = 1; i < parts.count; i++) {
        ProtobufCBinaryData bytes = {strlen(parts.items[i]), (uint8_t *)parts.items[i]};
        if (kind == 1)
            APPEND(attribute, reals, SET(attribute, real, strtof(parts.items[i], NULL)));
        else if (kind == 2)
            APPEND(attribute, integers, SET(attribute, integer, integer(parts.items[i])));
        else
            APPEND(attribute, texts, SET(attribute, text, bytes));
    }
    return attribute;
}

static void add_node(NnOnnx__Graph *graph, const scope *latest, words word) {
    NnOnnx__Node *node = APPEND(graph, nodes, NEW(node));
    words outputs = split(word.items[0], ","), op = split(word.items[2], ".");
    node->outputs = outputs.items;
    node->n_outputs = outputs.count;
    node->name = test_format("at_%s", outputs.items[0]);
    node->op_type = op.items[op.count - 1];
    if (op.count > 1)
        node->domain = !strcmp(op.items[0], "ml")        ? NNINFER_ONNX_ML
                       : !strcmp(op.items[0], "ms")      ? "com.microsoft"
                       : !strcmp(op.items[0], "preview") ? "ai.onnx.preview"
                                                         : op.items[0];
    for (size_t i = 3; i < word.count; i++) {
        if (strchr(word.items[i], '=')) {
            APPEND(node, attributes, new_attribute(latest, word.items[i]));
        } else {
            words inputs = split(word.items[i], ",");
            node->inputs = inputs.items;
            node->n_inputs = inputs.count;
        }
    }
}

static void end_function(NnOnnx__Function *function, const NnOnnx__Graph *body) {
    function->nodes = body->nodes;
    function->n_nodes = body->n_nodes;
    for (size_t i = 0; i < body->n_inputs; i++)
        APPEND(function, inputs, body->inputs[i]->name);
    for (size_t i = 0; i < body->n_outputs; i++)
        APPEND(function, outputs, body->outputs[i]->name);
}

static scope *begin_scope(NnOnnx__Model *model, scope *outer, scope *latest, words word) {
    scope *inner = test_alloc(1, sizeof *inner);
    *inner = (scope){word.items[1], NEW(graph), NULL, outer, latest};
    if (!strcmp(word.items[0], "function")) {
        inner->function = APPEND(model, functions, NEW(function));
        inner->function->name = word.items[1];
        inner->function->domain = "acme";
    }
    return inner;
}

static void add_statement(NnOnnx__Model *model, const scope *at, const scope *latest, words word) {
    const char *first = word.items[0];
    NnOnnx__Graph *graph = at->graph;
    if (!strcmp(first, "opset")) {
        NnOnnx__Opset *opset =
            at->function ? APPEND(at->function, opsets, NEW(opset)) : model->opsets[0];
        SET(opset, version, integer(word.items[1]));
    } else if (!strcmp(first, "default") && at->function) {
        APPEND(at->function, defaults, new_attribute(latest, word.items[1]));
    } else if (!strcmp(first, "in")) {
        add_input(graph, word.items[1], word.count > 2 ? word.items[2] : NULL);
    } else if (!strcmp(first, "out")) {
        for (size_t i = 1; i < word.count; i++)
            APPEND(graph, outputs, NEW(port))->name = word.items[i];
    } else if (!strcmp(first, "strings")) {
        NnOnnx__Tensor *tensor = APPEND(graph, initializers, NEW(tensor));
        tensor->name = word.items[1];
        SET(tensor, type, 8);
        APPEND(tensor, dims, (int64_t)word.count - 2);
        for (size_t i = 2; i < word.count; i++)
            APPEND(tensor, strings,
                   ((ProtobufCBinaryData){strlen(word.items[i]), (uint8_t *)word.items[i]}));
    } else if (!strcmp(word.items[1], "=")) {
        add_node(graph, latest, word);
    } else {
        bool has_form = !strcmp(first, "typed") || !strcmp(first, "external");
        add_weight(graph, has_form ? first : "", word.items + has_form, word.count - has_form);
    }
}

const char *write_onnx_as(const char *name, const char *text) {
    char *domains[] = {"", NNINFER_ONNX_ML, "com.microsoft", "ai.onnx.preview", "acme"};
    NnOnnx__Model *model = NEW(model);
    model->graph = NEW(graph);
    for (size_t i = 0; i < COUNT_OF(domains); i++) {
        NnOnnx__Opset *opset = APPEND(model, opsets, NEW(opset));
        opset->domain = domains[i];
        SET(opset, version, i ? 1 : 17);
    }
    words statements = split(text, ";");
    scope top = {"", model->graph}, *at = &top, *latest = &top;
    for (size_t i = 0; i < statements.count; i++) {
        words word = split(statements.items[i], " ");
        if (!strcmp(word.items[0], "graph") || !strcmp(word.items[0], "function")) {
            at = latest = begin_scope(model, at, latest, word);
        } else if (word.count == 1 && !strcmp(word.items[0], "end") && at->outer) {
            if (at->function)
                end_function(at->function, at->graph);
            at = at->outer;
        } else {
            add_statement(model, at, latest, word);
        }
    }
    uint8_t *bytes = test_alloc(nn_onnx__model__get_packed_size(model), 1);
    return test_write(name, bytes, nn_onnx__model__pack(model, bytes));
}

const char *write_onnx(const char *text) { return write_onnx_as("model.onnx", text); }

nninfer_model *load_onnx(const char *text, const nninfer_model_options *options) {
    nninfer_model *model = NULL;
    ck_assert_msg(nninfer_model_load(write_onnx(text), options, &model) == NNINFER_OK, "%s: %s",
                  text, nninfer_error());
    return model;
}

/* ---- Running ---- */

static nninfer_output allocate(const nninfer_port *port, size_t rows) {
    size_t bytes = rows * port->elements * nninfer_type_size(port->type);
    return (nninfer_output){port->type, test_alloc(bytes, 1), bytes};
}

static nninfer_status run(nninfer_model *model, const char *device, size_t rows, const char *text,
                          nninfer_output *outputs) {
    words ports = split(text, "|");
    nninfer_input *inputs = test_alloc(ports.count, sizeof *inputs);
    ck_assert_uint_eq(ports.count, nninfer_model_input_count(model));
    for (size_t i = 0; i < ports.count; i++) {
        words values = split(ports.items[i], " ");
        nninfer_output memory = allocate(nninfer_model_input(model, i), rows);
        ck_assert_uint_eq(values.count, rows * nninfer_model_input(model, i)->elements);
        for (size_t k = 0; k < values.count; k++)
            set_number(memory.type, memory.data, k, values.items[k]);
        inputs[i] = (nninfer_input){memory.type, memory.data, memory.bytes};
    }
    for (size_t i = 0; i < nninfer_model_output_count(model); i++)
        outputs[i] = allocate(nninfer_model_output(model, i), rows);
    nninfer_session *session = NULL;
    bool as_gpu = device && !strcmp(device, GPU_SHAPED);
    nninfer_options options = {sizeof options, as_gpu ? NULL : device};
    ASSERT_OK(nn_session_open(
        model, &options, as_gpu ? &(nn_overrides){.device.shape = NN_GPU_SHAPE} : NULL, &session));
    nninfer_status status = nninfer_run_tensors(session, inputs, ports.count, outputs,
                                                nninfer_model_output_count(model), rows);
    nninfer_close(session);
    return status;
}

nninfer_status try_run(nninfer_model *model, const char *device, size_t rows, const char *inputs) {
    return run(model, device, rows, inputs,
               test_alloc(nninfer_model_output_count(model), sizeof(nninfer_output)));
}

static bool is_right(const nninfer_output *output, int64_t index, const char *text) {
    if (output->type != NNINFER_FLOAT32)
        return nninfer_get_integer(output->type, output->data, index) == integer(text);
    double got = nninfer_get_real(output->type, output->data, index), wanted = strtod(text, NULL);
    if (!strcmp(text, "-0"))
        return got == 0 && signbit(got);
    return isfinite(wanted) ? fabs(got - wanted) <= 1e-5 * (1 + fabs(wanted))
                            : got == wanted || (isnan(got) && isnan(wanted));
}

void assert_results(nninfer_model *model, const char *device, size_t rows, const char *inputs,
                    const char *expected) {
    nninfer_output *outputs = test_alloc(nninfer_model_output_count(model), sizeof *outputs);
    ASSERT_OK(run(model, device, rows, inputs, outputs));
    words ports = split(expected, "|");
    ck_assert_uint_eq(ports.count, nninfer_model_output_count(model));
    for (size_t i = 0; i < ports.count; i++) {
        const nninfer_port *port = nninfer_model_output(model, i);
        words values = split(ports.items[i], " ");
        ck_assert_msg(values.count == rows * port->elements, "'%s' has %zu elements, not {%s}",
                      port->name, rows * port->elements, ports.items[i]);
        for (size_t k = 0; k < values.count; k++) {
            ck_assert_msg(is_right(&outputs[i], (int64_t)k, values.items[k]),
                          "on %s, element %zu of '%s' is %.17g in place of {%s}",
                          device ? device : "OpenCL", k, port->name,
                          nninfer_get_real(port->type, outputs[i].data, (int64_t)k),
                          ports.items[i]);
        }
    }
}

const char *nodes_of(const nninfer_model *model) {
    const char *list = "";
    for (size_t i = 0; i < model->graph.node_count; i++) {
        const nninfer_layer_type *type = model->graph.nodes[i]->base.type;
        if (!type->view)
            list = test_format("%s%s%s", list, *list ? " " : "", type->name);
    }
    return list;
}
