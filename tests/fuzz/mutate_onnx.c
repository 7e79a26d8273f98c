/* The messages are walked by their descriptors, so every field of the schema is reached. */
#include "core/base/arena.h"
#include "core/import/onnx/schema.pb-c.h"
#include "core/ir/registry.h"
#include "nninfer/layer.h"
#include "tests/fuzz/mutate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ITEMS = 4096, MAX_REFILLED = 2048, LONGEST_NAME = 64, MAX_CHAINED_BYTES = 1500 };

/* One value of a field or, with no `value`, a field that has none. */
typedef struct {
    ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field;
    void *value;
} item;

/* All the memory of the models at hand, so that their parts may be shared and dropped freely. */
static nn_arena arena;
static item items[MAX_ITEMS];
static size_t item_count;

static void *allocate(void *user, size_t size) {
    void *block = nn_arena_alloc(&arena, size, 1);
    if (!block)
        abort();
    return block;
}

static void keep(void *user, void *block) {}

static NnOnnx__Model *unpack(const uint8_t *data, size_t size) {
    NnOnnx__Model *model =
        nn_onnx__model__unpack(&(ProtobufCAllocator){allocate, keep}, size, data);
    return model && model->graph ? model : NULL;
}

static size_t pack_and_free(const NnOnnx__Model *model, uint8_t *data, size_t room) {
    bool fits = model && nn_onnx__model__get_packed_size(model) <= room;
    size_t size = fits ? nn_onnx__model__pack(model, data) : 0;
    nn_arena_free(&arena);
    return size;
}

/* ---- Fields ---- */

static size_t size_of(const ProtobufCFieldDescriptor *field) {
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return sizeof(ProtobufCBinaryData);
    bool narrow = field->type == PROTOBUF_C_TYPE_INT32 || field->type == PROTOBUF_C_TYPE_FLOAT ||
                  field->type == PROTOBUF_C_TYPE_BOOL;
    return narrow ? 4 : 8;
}

static bool is_repeated(item at) { return at.field->label == PROTOBUF_C_LABEL_REPEATED; }
static void *member_of(item at) { return (char *)at.message + at.field->offset; }
static void *quantifier_of(item at) { return (char *)at.message + at.field->quantifier_offset; }

/* Of a long list only the start is taken, or weights would draw all the mutations. */
static void list_items(ProtobufCMessage *message) { /* NOLINT(misc-no-recursion) */
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        item at = {message, &message->descriptor->fields[i]};
        bool nests = at.field->type == PROTOBUF_C_TYPE_MESSAGE;
        char *values = is_repeated(at) ? *(char **)member_of(at) : member_of(at);
        size_t count = is_repeated(at)               ? *(size_t *)quantifier_of(at)
                       : at.field->quantifier_offset ? *(protobuf_c_boolean *)quantifier_of(at) != 0
                                                     : *(void **)values != NULL;
        if (!count && item_count < MAX_ITEMS)
            items[item_count++] = at;
        for (size_t k = 0; k < count && (nests || k < 8) && item_count < MAX_ITEMS; k++) {
            at.value = values + k * size_of(at.field);
            items[item_count++] = at;
            if (nests)
                list_items(*(ProtobufCMessage **)at.value);
        }
    }
}

static void *appended(void *list, size_t *count, size_t size, const void *more, size_t more_count) {
    char *longer = allocate(NULL, (*count + more_count) * size);
    if (*count)
        memcpy(longer, list, *count * size);
    if (more_count)
        memcpy(longer + *count * size, more, more_count * size);
    *count += more_count;
    return longer;
}

static void add_value(item at, const void *value) {
    void **list = member_of(at);
    if (is_repeated(at))
        *list = appended(*list, quantifier_of(at), size_of(at.field), value, 1);
    else
        memmove(member_of(at), value, size_of(at.field));
    if (!is_repeated(at) && at.field->quantifier_offset)
        *(protobuf_c_boolean *)quantifier_of(at) = true;
}

static void drop_value(item at) {
    size_t size = size_of(at.field);
    if (!is_repeated(at)) {
        memset(at.value, 0, size);
        return;
    }
    char *last = *(char **)member_of(at) + --*(size_t *)quantifier_of(at) * size;
    memmove(at.value, (char *)at.value + size, (size_t)(last - (char *)at.value));
}

/* A value of the same field elsewhere or, for a name, often of any field of text. */
static const void *some_peer(item at, uint64_t *seed) {
    bool any_text = at.field->type == PROTOBUF_C_TYPE_STRING && below(seed, 2);
    for (size_t i = 0, first = below(seed, item_count); i < item_count; i++) {
        item peer = items[(first + i) % item_count];
        if (peer.value && peer.value != at.value &&
            (peer.field == at.field || (any_text && peer.field->type == at.field->type)))
            return peer.value;
    }
    return at.value;
}

static const char *some_operator(uint64_t *seed) {
    const char *name = "";
    const nninfer_layer_type *type = NULL;
    for (size_t i = 0, seen = 0; (type = nn_descriptor_at(i)); i++)
        for (const nninfer_onnx_operator *op = type->onnx; op && op->name; op++)
            name = below(seed, ++seen) ? name : op->name;
    return name;
}

/* NULL if there is none. */
static const void *some_value(item at, uint64_t *seed) {
    static const float reals[] = {0, 1, -1, 0.5F, 2, 3, 1e-40F, 1e10F, -3e38F, INFINITY, NAN};
    static union {
        int64_t wide;
        int32_t narrow;
        float real;
        const char *text;
    } made;
    if (at.field->type == PROTOBUF_C_TYPE_INT64)
        made.wide = some_integer(seed);
    else if (at.field->type == PROTOBUF_C_TYPE_INT32 || at.field->type == PROTOBUF_C_TYPE_BOOL)
        made.narrow = below(seed, 2) ? (int32_t)below(seed, 17) : (int32_t)some_integer(seed);
    else if (at.field->type == PROTOBUF_C_TYPE_FLOAT)
        made.real = reals[below(seed, sizeof reals / sizeof *reals)];
    else if (!strcmp(at.field->name, "op_type"))
        made.text = some_operator(seed);
    else
        return some_peer(at, seed);
    return &made;
}

/* Names are many, and changing one mostly breaks the graph, so numbers come first. */
static item some_item(uint64_t *seed) {
    item at = items[below(seed, item_count)];
    for (size_t tries = below(seed, 12);
         tries-- && !(at.value && at.field->type == PROTOBUF_C_TYPE_INT64);)
        if (!at.value || strcmp(at.field->name, "op_type") != 0)
            at = items[below(seed, item_count)];
    return at;
}

static void change(item at, uint64_t *seed) {
    size_t kind = below(seed, 8);
    const void *value = some_value(at, seed);
    if (at.value && kind == 0)
        drop_value(at);
    else if (value && (!at.value || kind == 1))
        add_value(at, value);
    else if (value)
        memmove(at.value, value, size_of(at.field));
}

/* ---- Whole models ---- */

#define REFILL(tensor, field, count) \
    do { \
        while ((tensor)->n_##field && (tensor)->n_##field < (count)) \
            (tensor)->field = \
                appended((tensor)->field, &(tensor)->n_##field, sizeof *(tensor)->field, \
                         (tensor)->field, (tensor)->n_##field); \
        (tensor)->n_##field = (tensor)->n_##field ? (count) : 0; \
    } while (0)

/* Repeats or cuts a tensor's elements, to suit a shape that has changed. */
static void refill(NnOnnx__Tensor *tensor) {
    double count = 1;
    for (size_t i = 0; i < tensor->n_dims; i++)
        count *= (double)tensor->dims[i];
    if (!(count >= 0 && count <= MAX_REFILLED))
        return;
    REFILL(tensor, floats, (size_t)count);
    REFILL(tensor, int32s, (size_t)count);
    REFILL(tensor, int64s, (size_t)count);
}

/* Makes an input a weight of the same shape, so that its readers are evaluated at load. */
static void freeze_input(NnOnnx__Graph *graph) {
    const NnOnnx__Port *port = graph->n_inputs ? graph->inputs[0] : NULL;
    const NnOnnx__TensorType *type = port && port->type ? port->type->tensor : NULL;
    if (!type || !type->shape)
        return;
    static float one = 1;
    NnOnnx__Tensor *tensor = allocate(NULL, sizeof *tensor);
    nn_onnx__tensor__init(tensor);
    tensor->name = port->name;
    tensor->has_type = tensor->type = 1;
    tensor->floats = &one;
    tensor->n_floats = 1;
    for (size_t i = 0; i < type->shape->n_dims; i++) {
        int64_t size = type->shape->dims[i]->has_size ? type->shape->dims[i]->size : 1;
        tensor->dims = appended(tensor->dims, &tensor->n_dims, sizeof size, &size, 1);
    }
    graph->initializers =
        appended(graph->initializers, &graph->n_initializers, sizeof(void *), &tensor, 1);
    graph->inputs[0]->name = "unused";
}

size_t mutate_onnx(uint8_t *data, size_t size, size_t room, uint64_t *seed) {
    NnOnnx__Model *model = unpack(data, size);
    if (model && !below(seed, 50))
        freeze_input(model->graph);
    else if (model) {
        item_count = 0;
        list_items(&model->base);
        change(some_item(seed), seed);
    }
    for (size_t i = 0; model && model->graph && i < model->graph->n_initializers; i++)
        refill(model->graph->initializers[i]);
    return pack_and_free(model, data, room);
}

/* Gives the names of values a suffix, except that `input` becomes `source`. */
static void rename_values(NnOnnx__Graph *graph, const char *input, char *source, size_t suffix) {
    item_count = 0;
    list_items(&graph->base);
    for (const item *at = items; at < items + item_count; at++) {
        const ProtobufCMessageDescriptor *owner = at->message->descriptor;
        bool names_value =
            owner == &nn_onnx__node__descriptor
                ? is_repeated(*at)
                : owner == &nn_onnx__port__descriptor || owner == &nn_onnx__tensor__descriptor;
        char **name = at->value;
        if (!name || at->field->type != PROTOBUF_C_TYPE_STRING || !names_value || !**name)
            continue;
        char *renamed = allocate(NULL, LONGEST_NAME);
        (void)snprintf(renamed, LONGEST_NAME, "%s%zx", *name, suffix);
        *name = strcmp(*name, input) ? renamed : source;
    }
}

size_t chain_onnx(const uint8_t *first, size_t first_size, const uint8_t *second,
                  size_t second_size, uint8_t *data, size_t room) {
    if (first_size + second_size > MAX_CHAINED_BYTES) /* long models are slow, and show no more */
        return 0;
    NnOnnx__Model *model = unpack(first, first_size), *other = unpack(second, second_size);
    if (!model || !other || !model->graph->n_outputs || !other->graph->n_inputs)
        return pack_and_free(NULL, data, room);
    NnOnnx__Graph *a = model->graph, *b = other->graph;
    rename_values(b, b->inputs[0]->name, a->outputs[0]->name, a->n_nodes);
    a->nodes = appended(a->nodes, &a->n_nodes, sizeof(void *), b->nodes, b->n_nodes);
    a->inputs = appended(a->inputs, &a->n_inputs, sizeof(void *), b->inputs + 1, b->n_inputs - 1);
    a->initializers = appended(a->initializers, &a->n_initializers, sizeof(void *), b->initializers,
                               b->n_initializers);
    a->outputs = b->outputs;
    a->n_outputs = b->n_outputs;
    return pack_and_free(model, data, room);
}
