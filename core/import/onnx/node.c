/* What a mapping calls to read its node: the functions of nninfer/onnx.h. */
#include "core/import/onnx/node.h"

#include "core/base/text.h"
#include "core/import/onnx/labels.h"
#include "core/ir/conversion.h"

#include <inttypes.h>
#include <string.h>

/* The kinds of attribute, as the ONNX standard numbers them. */
enum { ANY, FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS };

static nn_onnx_node *inner(const nninfer_onnx_node *node) { return (nn_onnx_node *)node; }

const nninfer_value *nninfer_onnx_input(const nninfer_onnx_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

bool nninfer_onnx_needs(const nninfer_onnx_node *node, size_t output) {
    const nn_onnx_name *name =
        output < node->output_count ? inner(node)->step->outputs[output] : NULL;
    return name && name->readers;
}

void nninfer_onnx_set_output(nninfer_onnx_node *node, size_t output, const nninfer_value *value) {
    if (output < node->output_count)
        inner(node)->outputs[output] = value;
}

const nninfer_value *nninfer_onnx_unsupported(nninfer_onnx_node *node, const char *format, ...) {
    char what[512] = "";
    va_list arguments;
    va_start(arguments, format);
    nn_vformat(what, sizeof what, format, arguments);
    va_end(arguments);
    inner(node)->unsupported |= node->graph->status == NNINFER_OK;
    return nninfer_graph_fail(node->graph, "%s", what);
}

/* ---- Attributes ---- */

static nn_onnx_attribute_use *use_of(nninfer_onnx_node *node, const char *name,
                                     const NnOnnx__Attribute **attribute) {
    const NnOnnx__Node *proto = inner(node)->step->proto;
    for (size_t i = 0; name && i < proto->n_attributes; i++)
        if (!strcmp(proto->attributes[i]->name, name)) {
            *attribute = proto->attributes[i];
            inner(node)->attributes[i].read = true;
            return &inner(node)->attributes[i];
        }
    return NULL;
}

static const NnOnnx__Attribute *wrong_kind(nninfer_onnx_node *node, const char *name) {
    nninfer_graph_fail(node->graph, "its attribute '%s' is of the wrong kind", name);
    return NULL;
}

static const NnOnnx__Attribute *find(nninfer_onnx_node *node, const char *name, int kind) {
    const NnOnnx__Attribute *attribute = NULL;
    if (use_of(node, name, &attribute) && kind != ANY && attribute->kind != kind)
        return wrong_kind(node, name);
    return attribute;
}

bool nninfer_onnx_has(nninfer_onnx_node *node, const char *name) { return find(node, name, ANY); }

int64_t nninfer_onnx_int(nninfer_onnx_node *node, const char *name, int64_t preset) {
    const NnOnnx__Attribute *attribute = find(node, name, INT);
    return attribute ? attribute->integer : preset;
}

float nninfer_onnx_float(nninfer_onnx_node *node, const char *name, float preset) {
    const NnOnnx__Attribute *attribute = find(node, name, FLOAT);
    return attribute ? attribute->real : preset;
}

static const char *terminated(nninfer_graph *graph, ProtobufCBinaryData text) {
    char *copy = nn_graph_alloc(graph, text.len + 1, 1);
    if (copy && text.len)
        memcpy(copy, text.data, text.len);
    return copy ? copy : "";
}

const char *nninfer_onnx_string(nninfer_onnx_node *node, const char *name, const char *preset) {
    const NnOnnx__Attribute *attribute = find(node, name, STRING);
    return attribute ? terminated(node->graph, attribute->text) : preset;
}

const char *nninfer_onnx_string_at(nninfer_onnx_node *node, const char *name, size_t index) {
    const NnOnnx__Attribute *list = find(node, name, STRINGS);
    return list && index < list->n_texts ? terminated(node->graph, list->texts[index]) : NULL;
}

/* Returns the type as the mapping is to see it. */
static nninfer_type name_type(nninfer_onnx_node *node, nninfer_type type) {
    inner(node)->has_named_type = true;
    inner(node)->named_type = type;
    return nn_onnx_types_taken(node) & NNINFER_TYPE_BIT(type) ? type : nn_types[type].computed;
}

static const nninfer_value *read_tensor(nninfer_onnx_node *node, NnOnnx__Tensor *tensor) {
    nninfer_type type = NNINFER_FLOAT32;
    if (!nn_onnx_element_type(tensor->type, &type))
        return nninfer_onnx_unsupported(node, "the type %s", nn_onnx_type_name(tensor->type));
    const nninfer_value *value =
        nn_onnx_tensor_read(node->graph, tensor, NULL, type, &inner(node)->pass->source->origin,
                            inner(node)->runs_once);
    return nn_graph_convert(node->graph, value, name_type(node, type));
}

static const nninfer_value *to_constant(nninfer_onnx_node *node, const NnOnnx__Attribute *from) {
    nninfer_graph *graph = node->graph;
    if (from->kind == FLOAT)
        return nninfer_add_scalar(graph, from->real);
    if (from->kind == INT)
        return nninfer_add_constant(graph, NNINFER_INT64, &(nninfer_shape){0}, &from->integer);
    if (from->kind == FLOATS)
        return nninfer_add_constant(graph, NNINFER_FLOAT32,
                                    &(nninfer_shape){1, {(int64_t)from->n_reals}}, from->reals);
    if (from->kind == INTS)
        return nninfer_add_constant(
            graph, NNINFER_INT64, &(nninfer_shape){1, {(int64_t)from->n_integers}}, from->integers);
    if (from->kind == TENSOR && from->tensor)
        return read_tensor(node, from->tensor);
    wrong_kind(node, from->name);
    return NULL;
}

const nninfer_value *nninfer_onnx_constant(nninfer_onnx_node *node, const char *name) {
    const NnOnnx__Attribute *attribute = NULL;
    nn_onnx_attribute_use *use = use_of(node, name, &attribute);
    if (use && !use->constant)
        use->constant = to_constant(node, attribute);
    return use ? use->constant : NULL;
}

/* NULL if it is left out, or after a failure. */
static const nninfer_value *integers_at(nninfer_onnx_node *node, int index) {
    const nninfer_value *input = index < 0 ? NULL : nninfer_onnx_input(node, (size_t)index);
    input = nninfer_read_back(node->graph, input, 0);
    if (input && input->count && input->type != NNINFER_INT64 && input->type != NNINFER_INT32)
        nninfer_graph_fail(node->graph, "its input %d must be integers", index);
    else if (input)
        nn_graph_spend(node->graph, (double)input->count * sizeof(nninfer_size), 0);
    return node->graph->status ? NULL : input;
}

static nninfer_onnx_list list_input(nninfer_onnx_node *node, int index) {
    const nninfer_value *input = integers_at(node, index);
    int64_t *items =
        input ? nn_graph_alloc(node->graph, (size_t)input->count, sizeof *items) : NULL;
    const void *data = items ? nninfer_fix_constant(input) : NULL;
    for (int64_t i = 0; items && i < input->count; i++)
        items[i] = nninfer_get_integer(input->type, data, i);
    return (nninfer_onnx_list){items, items ? (size_t)input->count : 0};
}

nninfer_onnx_size_list nninfer_onnx_sizes(nninfer_onnx_node *node, const char *name, int input) {
    const NnOnnx__Attribute *attribute = find(node, name, INTS);
    const nninfer_value *listing = attribute ? NULL : integers_at(node, input);
    size_t length = attribute ? attribute->n_integers : listing ? (size_t)listing->count : 0;
    nninfer_size *items =
        attribute || listing ? nn_graph_alloc(node->graph, length, sizeof *items) : NULL;
    for (size_t i = 0; items && i < length; i++)
        items[i] = attribute ? (nninfer_size){attribute->integers[i]}
                             : nninfer_size_at(listing, (int64_t)i);
    return (nninfer_onnx_size_list){items, items ? length : 0};
}

nninfer_onnx_list nninfer_onnx_ints(nninfer_onnx_node *node, const char *name, int input) {
    static const int64_t none[1];
    const NnOnnx__Attribute *attribute = find(node, name, INTS);
    if (!attribute)
        return list_input(node, input);
    return (nninfer_onnx_list){attribute->n_integers ? attribute->integers : none,
                               attribute->n_integers};
}

nninfer_shape nninfer_onnx_shape(nninfer_onnx_node *node, int input) {
    nninfer_onnx_list sizes = list_input(node, input);
    nninfer_shape shape = {0};
    if (sizes.length > NNINFER_MAX_RANK)
        nninfer_onnx_unsupported(node, "more than %d axes", NNINFER_MAX_RANK);
    else
        for (; (size_t)shape.rank < sizes.length; shape.rank++)
            shape.dims[shape.rank] = sizes.items[shape.rank];
    return shape;
}

int nninfer_onnx_axis(nninfer_onnx_node *node, int rank, int64_t axis) {
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    nninfer_graph_fail(node->graph, "there is no axis %" PRId64 " among %d", axis, rank);
    return 0;
}

nninfer_type nninfer_onnx_type(nninfer_onnx_node *node, const char *name, nninfer_type preset) {
    const NnOnnx__Attribute *attribute = find(node, name, INT);
    if (attribute && !nn_onnx_element_type(attribute->integer, &preset))
        nninfer_onnx_unsupported(node, "the type %s", nn_onnx_type_name(attribute->integer));
    return attribute ? name_type(node, preset) : preset;
}

size_t nninfer_onnx_labels(nninfer_onnx_node *node, const char *name) {
    const NnOnnx__Attribute *list = find(node, name, ANY);
    if (list && list->kind != INTS && list->kind != STRINGS)
        list = wrong_kind(node, name);
    if (!list)
        return 0;
    size_t count = list->kind == INTS ? list->n_integers : list->n_texts;
    if (!node->graph->label_count)
        nn_onnx_add_labels(node->graph, list->kind == INTS ? list->integers : NULL, list->texts,
                           count);
    return count;
}

const nn_onnx_block *nn_onnx_find_block(nninfer_onnx_node *node, const char *name, size_t inputs) {
    const nn_onnx_block *block = find(node, name, GRAPH) ? inner(node)->step->nested : NULL;
    while (block && !(block->attribute && !strcmp(block->attribute, name)))
        block = block->next;
    if (!block)
        nninfer_graph_fail(node->graph, "it lacks the graph '%s'", name);
    else if (block->proto->n_inputs != inputs)
        nninfer_graph_fail(node->graph, "its graph '%s' has %zu inputs, not %zu", name,
                           block->proto->n_inputs, inputs);
    return node->graph->status ? NULL : block;
}

/* ---- The default mapping ---- */

static double read_choice(nninfer_onnx_node *node, const nninfer_attribute *attribute) {
    const char *text = nninfer_onnx_string(node, attribute->name, "");
    for (size_t i = 0; attribute->choices[i]; i++)
        if (!strcmp(attribute->choices[i], text))
            return (double)i;
    nninfer_onnx_unsupported(node, "%s = %s", attribute->name, text);
    return 0;
}

static nninfer_setting read_setting(nninfer_onnx_node *node, const nninfer_attribute *attribute) {
    nninfer_setting setting = {.name = attribute->name};
    if (attribute->kind == NNINFER_ATTRIBUTE_INTS) {
        nninfer_onnx_list list = nninfer_onnx_ints(node, attribute->name, -1);
        setting.list = list.items;
        setting.length = list.length;
    } else if (attribute->kind == NNINFER_ATTRIBUTE_CHOICE) {
        setting.number = read_choice(node, attribute);
    } else if (attribute->kind == NNINFER_ATTRIBUTE_FLOAT) {
        setting.number = nninfer_onnx_float(node, attribute->name, 0);
    } else {
        setting.number = (double)nninfer_onnx_int(node, attribute->name, 0);
    }
    return setting;
}

const nninfer_value *nninfer_onnx_apply(nninfer_onnx_node *node) {
    nninfer_setting *settings =
        nn_graph_alloc(node->graph, nn_attribute_count(node->type) + 1, sizeof *settings);
    size_t count = 0;
    for (const nninfer_attribute *at = nninfer_attributes_of(node->type); settings && at->name;
         at++)
        if (nninfer_onnx_has(node, at->name))
            settings[count++] = read_setting(node, at);
    const nninfer_value *first =
        nninfer_add_node(node->graph, node->type->name, node->inputs, node->input_count, settings);
    for (size_t i = 1; i < nn_result_count(node->type); i++)
        nninfer_onnx_set_output(node, i, nninfer_output_of(first, i));
    return first;
}

/* ---- Finding a mapping ---- */

/* The last claim wins, so an application's own types override those linked in. */
bool nn_onnx_find_claim(nninfer_onnx_node *node, const char *domain, const char *name) {
    const nn_registry *registry = &node->graph->registry;
    bool found = false;
    for (size_t i = 0; i < registry->descriptor_count; i++)
        for (const nninfer_onnx_operator *op = registry->descriptors[i]->onnx; op && op->name; op++)
            if (!strcmp(op->name, name) && !strcmp(nn_onnx_domain(op->domain), domain)) {
                node->type = registry->descriptors[i];
                node->op = op;
                found = true;
            }
    return found;
}

const nninfer_value *nninfer_onnx_map_as(nninfer_onnx_node *node, const char *name, int opset,
                                         size_t inputs) {
    nninfer_onnx_node own = *node;
    if (!nn_onnx_find_claim(node, "", name))
        return nninfer_onnx_unsupported(node, "a library that lacks %s", name);
    node->opset = opset;
    node->input_count = inputs < own.input_count ? inputs : own.input_count;
    const nninfer_value *first = node->op->map ? node->op->map(node) : nninfer_onnx_apply(node);
    *node = own;
    return first;
}
