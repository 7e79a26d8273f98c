/* How calls of some shapes run: the graph that serves them, and its sizes in such a call. */
#ifndef NN_MODEL_BINDING_H
#define NN_MODEL_BINDING_H

#include "core/model/bucket.h"
#include "core/model/model.h"
#include "core/model/valid_region.h"

typedef struct nn_shape_binding {
    const nninfer_shape *shapes; /* by input; these two live as long as the model */
    const nninfer_port *ports;   /* as the caller sees them, inputs first */
    nninfer_model *bucket;
    const char *why_exact; /* NULL if the bucket serves other shapes too */
    nninfer_short_text reason;
    /* Where the graph reads sizes back, a call changes the rest. */
    nn_call_sizes sizes;
    int64_t *found;   /* the produced sizes, to which `sizes` points */
    bool outgrown;    /* the graph does not serve those */
    int32_t values[]; /* of the bucket's formulas, for its kernels */
} nn_shape_binding;

/* Takes over `sizes`, which the bucket serves, and holds a reference to the bucket. */
nninfer_status nn_shape_binding_create(nninfer_model *bucket, nn_call_sizes *sizes,
                                       nn_shape_binding **result);
void nn_shape_binding_free(nn_shape_binding *binding);

/* Forgets the produced sizes, before a call. */
void nn_binding_restart(nn_shape_binding *binding);

/* Takes the elements of the next value that is read back. If the call must move to another graph,
 * this fails and sets `outgrown`. */
nninfer_status nn_binding_take(nn_shape_binding *binding, const nninfer_value *value,
                               const void *data);

/* Where `rows` of the caller's rows lie in those of the bucket's port. */
nn_valid_region nn_binding_region(const nn_shape_binding *binding, size_t port, size_t rows);

#endif
