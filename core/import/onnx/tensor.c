#include "core/import/onnx/tensor.h"

#include "core/base/error.h"
#include "core/ir/constant.h"
#include "nninfer/npy.h"

#include <stdlib.h>
#include <string.h>

enum { INT64 = 7, DOUBLE = 11, UINT32, UINT64 };

bool nn_onnx_element_type(int64_t code, nninfer_type *type) {
    for (size_t i = 0; i < NN_TYPE_COUNT; i++)
        if (nn_types[i].onnx == code) {
            *type = (nninfer_type)i;
            return true;
        }
    return false;
}

const char *nn_onnx_type_name(int64_t code) {
    static const char *const lacking[] = {"undefined",  [8] = "string",        [14] = "complex64",
                                          "complex128", [17] = "float8e4m3fn", "float8e4m3fnuz",
                                          "float8e5m2", "float8e5m2fnuz",      [23] = "float4e2m1",
                                          "float8e8m0"};
    nninfer_type type = NNINFER_FLOAT32;
    if (nn_onnx_element_type(code, &type))
        return nninfer_type_name(type);
    return (uint64_t)code < sizeof lacking / sizeof *lacking ? lacking[code]
                                                             : "of an unknown number";
}

bool nn_onnx_port_type(const NnOnnx__Port *port, nninfer_type *type) {
    return port->type && port->type->tensor &&
           nn_onnx_element_type(port->type->tensor->element, type);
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

/* Gives each of the elements that share a byte, the first in its low bits, a byte of its own. */
static nninfer_status unpack(nninfer_type type, int64_t count, nn_onnx_elements *elements) {
    const unsigned char *packed = elements->data;
    void *bytes = malloc((size_t)count + 1);
    for (int64_t i = 0, bit = 0; bytes && i < count; i++, bit += nn_types[type].bits)
        nninfer_set_integer(type, bytes, i, packed[bit / 8] >> bit % 8);
    free(elements->owned);
    *elements = (nn_onnx_elements){elements->array, bytes, bytes, (size_t)count};
    return bytes ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

nninfer_status nn_onnx_tensor_elements(NnOnnx__Tensor *tensor, nn_onnx_origin *origin, bool take,
                                       nn_onnx_elements *elements) {
    nninfer_type type = NNINFER_FLOAT32;
    nn_onnx_element_type(tensor->type, &type);
    *elements = (nn_onnx_elements){nninfer_array_of(type, &(nninfer_shape){0})};
    nninfer_array *array = &elements->array;
    if (tensor->n_dims > NNINFER_MAX_RANK)
        return NN_FAIL(NNINFER_ERROR_MODEL, "it has more than %d axes", NNINFER_MAX_RANK);
    for (; (size_t)array->shape.rank < tensor->n_dims; array->shape.rank++)
        array->shape.dims[array->shape.rank] = tensor->dims[array->shape.rank];
    int64_t count = nninfer_shape_count(&array->shape);
    if (count < 0 || count > NN_MAX_ELEMENTS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "its shape %s is invalid or too large",
                       nninfer_shape_text(&array->shape).text);
    bool packed = type != NNINFER_BOOL && nn_types[type].bits < 8;
    size_t bytes = packed ? (size_t)nninfer_ceil_div(count * nn_types[type].bits, 8)
                          : (size_t)count * array->item_bytes;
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
    return packed ? unpack(type, count, elements) : NNINFER_OK;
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
    const nninfer_shape *shape = &found.array.shape;
    const nninfer_value *value = found.owned ? nn_graph_adopt(graph, type, shape, found.owned)
                                             : nninfer_add_constant(graph, type, shape, found.data);
    /* A stored bool may be any byte. */
    for (int64_t i = 0; value && type == NNINFER_BOOL && i < value->count; i++)
        nninfer_set_integer(type, (void *)value->data, i,
                            nninfer_get_integer(type, value->data, i));
    if (name)
        nn_constant_name(graph, value, name, &found.array, NULL);
    return graph->status ? NULL : value;
}
