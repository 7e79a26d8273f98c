/* Safetensors files: the length of a JSON header, the header, and the tensors' bytes. */
#ifndef NN_IMPORT_WEIGHTS_SAFETENSORS_H
#define NN_IMPORT_WEIGHTS_SAFETENSORS_H

#include "core/base/replace.h"
#include "core/base/text.h"
#include "core/import/weights/stored.h"

/* The one key of a header that is no tensor. */
#define NN_SAFETENSORS_METADATA "__metadata__"

typedef struct {
    const char *path;
    nn_file file, data;
    struct json_t *header;
} nn_safetensors;

/* The headers of a model's files share one limit. Start from {0}. */
typedef struct {
    size_t bytes, values;
} nn_header_tally;

/* Close it even if this fails. `path` must live as long. */
nninfer_status nn_safetensors_open(const nn_files *files, const char *path, nn_header_tally *tally,
                                   nn_safetensors *file);
void nn_safetensors_close(nn_safetensors *file);

bool nn_safetensors_has(const nn_safetensors *file, const char *name);
void nn_safetensors_suggest(const nn_safetensors *file, nn_suggestion *suggestion);

/* The name after `name`, which this gave, or with NULL the first. NULL past the last. */
const char *nn_safetensors_next(const nn_safetensors *file, const char *name);

/* Where a tensor that the file has lies. A failure names neither. */
nninfer_status nn_safetensors_find(const nn_safetensors *file, const char *name,
                                   nninfer_array *array, nn_file *data);

/* Adds a tensor that the file has as a constant. Add each at most once. */
nninfer_status nn_safetensors_add(nn_safetensors *file, const char *name, nninfer_graph *graph,
                                  nn_integers integers, const nninfer_value **value);

typedef struct {
    const char *name;
    const nninfer_value *value;
} nn_named_value;

nninfer_status nn_safetensors_write(nn_draft *draft, const char *path,
                                    const nn_named_value *tensors, size_t count);

#endif
