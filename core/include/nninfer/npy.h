/* NumPy's .npy format, for programs that keep inputs and outputs in it. These functions work on
 * memory, so the caller may map a file or stream it. */
#ifndef NNINFER_NPY_H
#define NNINFER_NPY_H

#include "nninfer/nninfer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum nninfer_number_kind {
    NNINFER_NUMBER_FLOAT, /* IEEE 754, of 2, 4 or 8 bytes */
    NNINFER_NUMBER_BFLOAT,
    NNINFER_NUMBER_SIGNED,
    NNINFER_NUMBER_UNSIGNED,
    NNINFER_NUMBER_BOOL
} nninfer_number_kind;

/* How an array lies in a file. */
typedef struct nninfer_array {
    nninfer_number_kind kind;
    size_t item_bytes;
    bool big_endian;
    bool fortran_order; /* the first axis is the fastest */
    nninfer_shape shape;
} nninfer_array;

#define NNINFER_NPY_PREFIX_BYTES 12  /* tell the length of any header */
#define NNINFER_NPY_HEADER_BYTES 256 /* the length of the headers that we write */

/* From the first `size` bytes of a file, the length of its header. The elements follow that. */
NNINFER_API nninfer_status nninfer_npy_header_size(const void *file, size_t size,
                                                   size_t *header_size);

/* Reads the header at the start of a file. The array's size in bytes fits an int64_t. */
NNINFER_API nninfer_status nninfer_npy_read_header(const void *file, size_t size,
                                                   nninfer_array *array);

/* Its length is fixed, so a writer can come back to it once the number of rows is known. */
NNINFER_API nninfer_status nninfer_npy_write_header(nninfer_type type, const nninfer_shape *shape,
                                                    char header[NNINFER_NPY_HEADER_BYTES]);

/* Little-endian elements of `type`, the last axis fastest. */
NNINFER_API nninfer_array nninfer_array_of(nninfer_type type, const nninfer_shape *shape);

/* True if the stored elements can be used as `type` just as they lie. */
NNINFER_API bool nninfer_array_is_native(const nninfer_array *array, nninfer_type type);

/* Converts `count` elements from element `first`, counted with the last axis fastest. `data` is
 * the array's first element, at any alignment. Numbers are rounded to float32; one that `type`
 * cannot hold otherwise is an NNINFER_ERROR_INPUT. */
NNINFER_API nninfer_status nninfer_array_read(const nninfer_array *array, const void *data,
                                              size_t first, size_t count, nninfer_type type,
                                              void *result);

/* Reads one ONNX TensorProto, as ONNX's test data has in its .pb files. `*elements` lie as `array`
 * says. Give them and `*name`, which may be empty, to nninfer_free. */
NNINFER_API nninfer_status nninfer_tensor_proto_read(const void *file, size_t size,
                                                     nninfer_array *array, void **elements,
                                                     char **name);

#ifdef __cplusplus
}
#endif

#endif
