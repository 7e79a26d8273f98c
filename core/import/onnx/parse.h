/* An ONNX file's bytes as protobuf messages, within the limits that docs/limits.md states. */
#ifndef NN_IMPORT_ONNX_PARSE_H
#define NN_IMPORT_ONNX_PARSE_H

#include "core/base/file.h"
#include "core/import/onnx/schema.pb-c.h"

/* The model has a graph, and its memory is from malloc. A failure names the file. */
nninfer_status nn_onnx_parse(const nn_files *files, const char *path, NnOnnx__Model **model);

#endif
