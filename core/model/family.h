/* A model with open sizes is a family of models with fixed ones, which share their constants.
 *
 * A member is built for a capacity, and serves any shorter length for which that is proved right.
 * Where it is not, the length gets a member of its own. All that a family hands out is immutable,
 * and lives as long as its model. */
#ifndef NN_MODEL_FAMILY_H
#define NN_MODEL_FAMILY_H

#include "core/model/corner.h"
#include "core/model/model.h"

/* The sizes to try for an open one, until the model can be built; 0 ends them. */
#define NN_SIZE_GUESSES ((const int64_t[]){8, 64, 224, 1, 0})

/* For each axis of a row of one input, the name of its open size: NULL if it is fixed, and "" if it
 * has none. */
typedef struct {
    const char *of[NNINFER_MAX_RANK];
} nn_symbols;

/* What a loader keeps of a file with open sizes, as the first member of a struct of its own. */
typedef struct nn_source {
    /* Fills an empty graph for these shapes of the inputs' rows. It reads no file. */
    nninfer_status (*build)(struct nn_source *source, nninfer_graph *graph,
                            const nninfer_shape *shapes, const nninfer_model_options *options);
    void (*free)(struct nn_source *source);
    const nn_symbols *symbols; /* by input */
    const char *why_whole;     /* if a batch axis is among the open sizes */
} nn_source;

/* How calls of some shapes run. */
typedef struct nn_sizing {
    struct nn_sizing *next;
    const nninfer_shape *shapes; /* by input */
    bool asked_exact;
    const nninfer_port *ports; /* as the caller sees them, inputs first */
    nninfer_model *member;
    nn_padding padding;
    const char *why_exact; /* NULL if the member serves other lengths too */
} nn_sizing;

/* Makes a family of a model whose graph has a source, and opens the sizes of its ports. */
nninfer_status nn_family_found(nninfer_model *model, const nninfer_model_options *options);
void nn_family_free(struct nn_family *family);

/* The shapes must suit the model's ports. With `exact`, the member has no padding. The caller frees
 * the sizing, which holds a reference to its member. Its ports live as long as the model. */
nninfer_status nn_family_size(nninfer_model *model, const nninfer_shape *shapes, bool exact,
                              nn_sizing **sizing);
void nn_sizing_free(nn_sizing *sizing);

/* The member's run-time sizes, for its kernels. */
static inline const int32_t *nn_sizing_values(const nn_sizing *sizing) {
    return sizing->padding.of;
}

/* Where `rows` of the caller's rows lie in those of the member's port. */
nn_corner nn_sizing_corner(const nn_sizing *sizing, size_t port, size_t rows);

#endif
