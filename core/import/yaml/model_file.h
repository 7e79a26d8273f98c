/* The YAML model file, described in docs/model-file.md. */
#ifndef NN_IMPORT_YAML_MODEL_FILE_H
#define NN_IMPORT_YAML_MODEL_FILE_H

#include "core/base/file.h"
#include "core/ir/graph.h"

/* The newest. Version 2 differs in that tensors of integers keep their types. */
enum { NN_MODEL_FILE_VERSION = 2 };

/* The keys that any layer may have, and the values of `strategy`. Both end with NULL. */
extern const char *const nn_layer_keys[];
extern const char *const nn_strategy_names[];

/* `*spells_folder` says whether it names a file in its own folder by an absolute path. */
nninfer_status nn_model_file_read(nninfer_graph *graph, const nn_files *files, const char *path,
                                  const nninfer_model_options *options, bool *spells_folder);

/* True if an output has a score for each label, or is an index that may pick one. */
bool nn_labels_fit(const nninfer_graph *graph);

#endif
