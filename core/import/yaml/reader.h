/* What the parts of the model file's reader share. A failure sets the message and the line;
 * nn_model_file_read puts the file, line and layer before the message. */
#ifndef NN_IMPORT_YAML_READER_H
#define NN_IMPORT_YAML_READER_H

#include "core/base/api.h"
#include "core/base/error.h"
#include "core/import/names.h"
#include "core/import/weights/safetensors.h"
#include "core/import/yaml/document.h"
#include "core/import/yaml/model_file.h"
#include "core/ir/open.h"
#include "core/model/model.h"

/* What lasts from one reading of a file with open sizes to the next. */
typedef struct {
    nn_source source; /* first, so that it leads here */
    nn_arena arena;
    const char *path;
    const nn_yaml *root;
    nninfer_graph tensors; /* those of its other files, */
    nn_names stored;       /* and their names */
    bool spells_folder;
    const nn_files *files; /* NULL once it is loaded */
} nn_document;

typedef struct {
    nn_document *document;
    const nninfer_model_options *options;
    const nninfer_shape *shapes; /* of the inputs' rows, in a reading after the first */
    int64_t guess;               /* for the sizes that nothing gives */
    nn_names sizes;              /* those that the inputs' shapes name */
    nn_symbols *symbols;         /* by input; NULL unless a size is open */
    nninfer_graph *graph;
    const char *path;
    nn_listener listener;
    nn_arena arena;
    size_t line;
    const char *layer;
    nn_integers integers; /* by the file's version */
    nn_safetensors *weights;
    size_t weights_count;
    nn_names values;    /* inputs, constants and layers */
    const char **names; /* of those values, in their order */
    size_t name_count;
    nn_names tensors; /* those already read from files, so that layers share them */
    const nninfer_value *previous;
    nn_named_value results[NNINFER_MAX_RESULTS]; /* of the last layer */
    size_t result_count;
} nn_reader;

#define NN_FAIL_AT(reader, node, ...) \
    ((reader)->line = (node)->line, NN_FAIL(NNINFER_ERROR_MODEL, __VA_ARGS__))

/* ---- read_fields.c. `what` names the field in messages; lists of names end with NULL. ---- */

/* Treats what is no list as a list of one. */
size_t nn_item_count(const nn_yaml *node);
const nn_yaml *nn_item(const nn_yaml *node, size_t index);

/* Fails with "WHAT must be WANTED, not ...". */
#define NN_MISMATCH(...) (nn_report_mismatch(__VA_ARGS__), NNINFER_ERROR_MODEL)
void nn_report_mismatch(nn_reader *reader, const nn_yaml *node, const char *what,
                        const char *wanted);

nninfer_status nn_check_keys(nn_reader *reader, const nn_yaml *mapping, const char *what,
                             const char *const *keys);
nninfer_status nn_read_text(nn_reader *reader, const nn_yaml *node, const char *what,
                            const char **text);
nninfer_status nn_read_bool(nn_reader *reader, const nn_yaml *node, const char *what, bool *value);
nninfer_status nn_read_choice(nn_reader *reader, const nn_yaml *node, const char *what,
                              const char *const *choices, int *index);

/* True for a whole number, or the name of a size in the inputs' shapes. */
bool nn_read_size(const nn_reader *reader, const nn_yaml *node, nninfer_size *size);

/* Open sizes go to `sizes`, or are fixed if that is NULL. */
nninfer_status nn_read_shape(nn_reader *reader, const nn_yaml *node, nninfer_shape *shape,
                             nninfer_size *sizes);

/* The mapping's `type`; float32 if it has none. */
nninfer_status nn_read_element_type(nn_reader *reader, const nn_yaml *mapping, nninfer_type *type);

/* Text that lives as long as the reader. NULL if memory runs out. */
const char *nn_reader_format(nn_reader *reader, const char *format, ...) NNINFER_PRINTF(2, 3);

/* ---- read_sizes.c ---- */

/* Gives a value to each size that the inputs' shapes name. `inputs` maps names to entries. */
nninfer_status nn_bind_sizes(nn_reader *reader, const nn_yaml *inputs);

/* ---- read_values.c ---- */

nninfer_status nn_open_weights(nn_reader *reader, const nn_yaml *paths);

/* Gives `value` the name that `name` holds, which must be new. */
nninfer_status nn_define(nn_reader *reader, const nn_yaml *name, const nninfer_value *value);

/* The names after the first `kept` were a loop's own, and may not be used again. */
nninfer_status nn_hide_names(nn_reader *reader, size_t kept);

/* An input, constant, earlier layer or tensor of the weights. NULL, and no error, if unknown. */
nninfer_status nn_find_value(nn_reader *reader, const char *name, const nninfer_value **value);
const char *nn_nearest_tensor(const nn_reader *reader, const char *name);

/* A number, nested lists, a typed array, a .npy path, or a name that nn_find_value knows. */
nninfer_status nn_read_value(nn_reader *reader, const nn_yaml *node, const nninfer_value **value);

/* The same, but a name comes before a number: PyTorch's Sequential names its layers 0, 1, 2. */
nninfer_status nn_read_source(nn_reader *reader, const nn_yaml *node, const nninfer_value **value);

/* ---- read_layer.c ---- */

nninfer_status nn_read_layer(nn_reader *reader, const nn_yaml *layer, size_t position);

/* ---- read_loop.c ---- */

/* `layers` may be NULL. */
nninfer_status nn_read_layers(nn_reader *reader, const nn_yaml *layers);

#endif
