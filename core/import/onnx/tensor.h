/* ONNX element types, and stored tensors as constants. */
#ifndef NN_IMPORT_ONNX_TENSOR_H
#define NN_IMPORT_ONNX_TENSOR_H

#include "core/base/api.h"
#include "core/base/file.h"
#include "core/import/names.h"
#include "core/import/onnx/schema.pb-c.h"
#include "core/ir/graph.h"
#include "nninfer/npy.h"

enum { NN_ONNX_FLOAT32 = 1 };

/* Where a model's tensors come from. */
typedef struct {
    const char *path; /* of the model; NULL once it is loaded */
    nn_listener listener;
    nn_files files;
    const char *announced; /* the last side file that the listener was told of */
    nn_names side_files;   /* the nn_file_info of those that were opened, each under one name */
    nn_arena arena;
    uint64_t allowed_bytes; /* that may still be read from them */
} nn_onnx_origin;

/* False for a type that graphs do not have. */
bool nn_onnx_element_type(int64_t code, nninfer_type *type);
bool nn_onnx_port_type(const NnOnnx__Port *port, nninfer_type *type);
const char *nn_onnx_type_name(int64_t code);

typedef struct {
    nninfer_array array;
    const void *data;
    void *owned; /* the same, for the caller to free; NULL if it is still the tensor's */
    size_t bytes;
} nn_onnx_elements;

/* The elements of a tensor of a type that graphs have. With `take` it is left empty. */
nninfer_status nn_onnx_tensor_elements(NnOnnx__Tensor *tensor, nn_onnx_origin *origin, bool take,
                                       nn_onnx_elements *elements);

/* The tensor as a constant of `type`, its own. With `take` the tensor is left empty, and its memory
 * becomes the constant's where the layout allows; it counts among the model's weights. `name` is
 * NULL, or makes it a parameter. */
const nninfer_value *nn_onnx_tensor_read(nninfer_graph *graph, NnOnnx__Tensor *tensor,
                                         const char *name, nninfer_type type,
                                         nn_onnx_origin *origin, bool take);

/* external.c: reads `size` bytes from the file beside the model that the tensor names. They become
 * its raw data, so that no file is needed after the load. */
nninfer_status nn_onnx_read_external(NnOnnx__Tensor *tensor, nn_onnx_origin *origin, size_t size);

#endif
