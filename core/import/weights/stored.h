/* Constants from arrays in files. */
#ifndef NN_IMPORT_WEIGHTS_STORED_H
#define NN_IMPORT_WEIGHTS_STORED_H

#include "core/base/file.h"
#include "core/ir/graph.h"
#include "nninfer/npy.h"

/* Whether a tensor of integers keeps its type, or has the one in which that is computed. */
typedef enum { NN_INTEGERS_AS_COMPUTED, NN_INTEGERS_AS_STORED } nn_integers;

/* The parameter has the nearest type that a graph knows. `data` has just its bytes. */
nninfer_status nn_stored_add(nninfer_graph *graph, const char *name, const nninfer_array *array,
                             const nn_file *data, nn_integers integers,
                             const nninfer_value **value);

nninfer_status nn_stored_add_npy(nninfer_graph *graph, const char *name, const nn_files *files,
                                 const char *path, nn_integers integers,
                                 const nninfer_value **value);

#endif
