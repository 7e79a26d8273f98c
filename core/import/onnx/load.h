#ifndef NN_IMPORT_ONNX_LOAD_H
#define NN_IMPORT_ONNX_LOAD_H

#include "core/base/file.h"
#include "nninfer/graph.h"

#include <jansson.h>

/* Fills an empty graph from an .onnx file. `options` is not NULL, and complete. Unless `report` is
 * NULL it gets what the file declares and what is `unsupported`, if the file is sound at all. */
nninfer_status nn_onnx_load(nninfer_graph *graph, const nn_files *files, const char *path,
                            const nninfer_model_options *options, json_t **report);

#endif
