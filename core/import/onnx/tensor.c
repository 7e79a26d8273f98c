#include "core/import/onnx/tensor.h"

#include "core/base/error.h"
#include "core/ir/constant.h"
#include "nninfer/npy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INT32 = 6, INT64, BOOL = 9, DOUBLE = 11, UINT32, UINT64 };

/* By their numbers in the ONNX standard. Those with no size cannot be read. */
static const struct {
    const char *name;
    size_t bytes;
    nninfer_number_kind kind;
} types[] = {
    {"undefined"},
    {"float32", 4, NNINFER_NUMBER_FLOAT},
    {"uint8", 1, NNINFER_NUMBER_UNSIGNED},
    {"int8", 1, NNINFER_NUMBER_SIGNED},
    {"uint16", 2, NNINFER_NUMBER_UNSIGNED},
    {"int16", 2, NNINFER_NUMBER_SIGNED},
    {"int32", 4, NNINFER_NUMBER_SIGNED},
    {"int64", 8, NNINFER_NUMBER_SIGNED},
    {"string"},
    {"bool", 1, NNINFER_NUMBER_BOOL},
    {"float16", 2, NNINFER_NUMBER_FLOAT},
    {"float64", 8, NNINFER_NUMBER_FLOAT},
    {"uint32", 4, NNINFER_NUMBER_UNSIGNED},
    {"uint64", 8, NNINFER_NUMBER_UNSIGNED},
    {"complex64"},
    {"complex128"},
    {"bfloat16", 2, NNINFER_NUMBER_BFLOAT},
};

static bool is_listed(int64_t code) { return (uint64_t)code < sizeof types / sizeof *types; }

const char *nn_onnx_type_name(int64_t code) {
    return is_listed(code) ? types[code].name : "of a quantised or unknown number";
}

bool nn_onnx_element_type(int64_t code, nninfer_type *type) {
    static const int64_t codes[] = {NN_ONNX_FLOAT32, INT64, INT32, BOOL};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        if (codes[i] == code) {
            *type = (nninfer_type)i;
            return true;
        }
    return false;
}

bool nn_onnx_port_type(const NnOnnx__Port *port, nninfer_type *type) {
    return port->type && port->type->tensor &&
           nn_onnx_element_type(port->type->tensor->element, type);
}

bool nn_onnx_readable(int64_t code) { return is_listed(code) && types[code].bytes; }

bool nn_onnx_constant_type(int64_t code, int64_t cast_to, nninfer_type *type) {
    return nn_onnx_element_type(code, type) ||
           (nn_onnx_readable(code) && nn_onnx_element_type(cast_to, type));
}

/* A block from malloc. */
typedef struct {
    void *data;
    size_t bytes;
} block;

/* The field that holds the elements. With `take`, the tensor gives it up. */
#define FIELD(items, count) \
    do { \
        found = (block){(items), (count) * sizeof *(items)}; \
        if (take) { \
            (items) = NULL; \
            (count) = 0; \
        } \
    } while (0)

static block find_elements(NnOnnx__Tensor *tensor, bool take) {
    block found;
    if (tensor->raw.len)
        FIELD(tensor->raw.data, tensor->raw.len);
    else if (tensor->type == NN_ONNX_FLOAT32)
        FIELD(tensor->floats, tensor->n_floats);
    else if (tensor->type == INT64)
        FIELD(tensor->int64s, tensor->n_int64s);
    else if (tensor->type == DOUBLE)
        FIELD(tensor->doubles, tensor->n_doubles);
    else if (tensor->type == UINT64)
        FIELD(tensor->uint64s, tensor->n_uint64s);
    else
        FIELD(tensor->int32s, tensor->n_int32s);
    return found;
}

/* Outside `raw`, each element of a narrow type takes an int32, and a uint32 takes a uint64. */
static nninfer_status narrow(const NnOnnx__Tensor *tensor, size_t item_bytes, block *found) {
    bool wide = tensor->type == UINT32;
    found->bytes = (wide ? tensor->n_uint64s : tensor->n_int32s) * item_bytes;
    unsigned char *bytes = found->data = malloc(found->bytes + 1);
    if (!bytes)
        return NN_OUT_OF_MEMORY();
    for (size_t i = 0; i < found->bytes; i++) {
        uint64_t item =
            wide ? tensor->uint64s[i / item_bytes] : (uint32_t)tensor->int32s[i / item_bytes];
        bytes[i] = (unsigned char)(item >> 8 * (i % item_bytes));
    }
    return NNINFER_OK;
}

/* One element as Cast converts it: an integer wraps, and a real is truncated or overflows. */
static nninfer_status cast_element(nninfer_array array, const char *data, int64_t index,
                                   nninfer_type type, void *result) {
    if (array.kind == NNINFER_NUMBER_SIGNED || array.kind == NNINFER_NUMBER_UNSIGNED) {
        int64_t whole = 0;
        array.kind = array.item_bytes == sizeof whole ? NNINFER_NUMBER_SIGNED : array.kind;
        NN_TRY(nninfer_array_read(&array, data, (size_t)index, 1, NNINFER_INT64, &whole));
        nninfer_set_integer(type, result, index, whole);
        return NNINFER_OK;
    }
    double real = 0;
    float single = 0;
    if (array.item_bytes == sizeof real) {
        memcpy(&real, data + index * sizeof real, sizeof real);
    } else {
        NN_TRY(nninfer_array_read(&array, data, (size_t)index, 1, NNINFER_FLOAT32, &single));
        real = single;
    }
    nninfer_set_real(type, result, index,
                     isnan(real) && type != NNINFER_FLOAT32 ? -INFINITY : real);
    return NNINFER_OK;
}

/* Sets `plain` if every element fits the type. */
static const nninfer_value *convert(nninfer_graph *graph, const nninfer_array *array,
                                    const void *data, nninfer_type type, bool *plain) {
    void *result = NULL;
    const nninfer_value *value = nninfer_add_blank(graph, type, &array->shape, &result);
    *plain = !value || !value->count ||
             nninfer_array_read(array, data, 0, (size_t)value->count, type, result) == NNINFER_OK;
    if (*plain)
        return value;
    for (int64_t i = 0; i < value->count; i++)
        if (!nn_graph_check(graph, cast_element(*array, data, i, type, result)))
            return NULL;
    return value;
}

nninfer_status nn_onnx_tensor_elements(NnOnnx__Tensor *tensor, nn_onnx_origin *origin, bool take,
                                       nn_onnx_elements *elements) {
    *elements = (nn_onnx_elements){
        {.kind = types[tensor->type].kind, .item_bytes = types[tensor->type].bytes}};
    nninfer_array *array = &elements->array;
    if (tensor->n_dims > NNINFER_MAX_RANK)
        return NN_FAIL(NNINFER_ERROR_MODEL, "it has more than %d axes", NNINFER_MAX_RANK);
    for (; (size_t)array->shape.rank < tensor->n_dims; array->shape.rank++)
        array->shape.dims[array->shape.rank] = tensor->dims[array->shape.rank];
    int64_t count = nninfer_shape_count(&array->shape);
    if (count < 0 || count > NN_MAX_ELEMENTS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "its shape %s is invalid or too large",
                       nninfer_shape_text(&array->shape).text);
    size_t bytes = (size_t)count * array->item_bytes;
    if (tensor->is_external)
        NN_TRY(nn_onnx_read_external(tensor, origin, bytes));
    block found = {0};
    bool widened =
        !tensor->raw.len && (array->item_bytes < sizeof(int32_t) || tensor->type == UINT32);
    if (widened)
        NN_TRY(narrow(tensor, array->item_bytes, &found));
    else
        found = find_elements(tensor, take);
    void *owned = widened || take ? found.data : NULL;
    if (found.bytes != bytes) {
        free(owned);
        return NN_FAIL(NNINFER_ERROR_MODEL, "it has %zu bytes, but its shape %s needs %zu",
                       found.bytes, nninfer_shape_text(&array->shape).text, bytes);
    }
    *elements = (nn_onnx_elements){*array, found.data, owned, bytes};
    return NNINFER_OK;
}

const nninfer_value *nn_onnx_tensor_read(nninfer_graph *graph, NnOnnx__Tensor *tensor,
                                         const char *name, nninfer_type type,
                                         nn_onnx_origin *origin, bool take) {
    if (graph->status)
        return NULL;
    nn_onnx_elements found;
    graph->status = nn_onnx_tensor_elements(tensor, origin, take, &found);
    if (graph->status)
        return NULL;
    if (take)
        nn_graph_budget(graph)->weight_bytes += (double)found.bytes;
    bool native = found.owned && nninfer_array_is_native(&found.array, type), plain = false;
    const nninfer_value *value = native
                                     ? nn_graph_adopt(graph, type, &found.array.shape, found.owned)
                                     : convert(graph, &found.array, found.data, type, &plain);
    bool narrow = name && plain && nn_is_kept_narrow(&found.array, type);
    if (name)
        nn_constant_name(graph, value, name, &found.array, narrow ? found.owned : NULL);
    if (!native && !narrow)
        free(found.owned);
    return graph->status ? NULL : value;
}
