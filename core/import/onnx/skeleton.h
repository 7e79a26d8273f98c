/* An ONNX file's bytes without its weights, so that those are read once, straight to their place.
 */
#ifndef NN_IMPORT_ONNX_SKELETON_H
#define NN_IMPORT_ONNX_SKELETON_H

#include "core/base/file.h"

/* Where some bytes are in the file. */
typedef struct {
    uint32_t start, size;
} nn_onnx_extent;

/* The same message, but with an extent as the raw data of each of the graph's initializers that has
 * any. It is empty if the file, which is smaller than 2 GiB, is no such message. */
nninfer_status nn_onnx_skeleton(const nn_file *file, nn_bytes *skeleton);

#endif
