#ifndef NN_IMPORT_ONNX_LOAD_H
#define NN_IMPORT_ONNX_LOAD_H

#include "nninfer/graph.h"

/* Fills an empty graph from an .onnx file. `options` is not NULL, and complete. */
nninfer_status nn_onnx_load(nninfer_graph *graph, const char *path,
                            const nninfer_model_options *options);

#endif
