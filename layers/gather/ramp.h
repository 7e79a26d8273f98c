/* Recognises constant indices that rise evenly along each axis, whatever the open sizes are. */
#ifndef NN_LAYERS_GATHER_RAMP_H
#define NN_LAYERS_GATHER_RAMP_H

#include "layers/common/sizes.h"

/* An element is `start`, plus its position along each axis times that axis's step. */
typedef struct {
    nninfer_size start, steps[NNINFER_MAX_RANK];
} ramp;

/* False if the value is none, or that is not plain from how it was made. */
bool ramp_of(const nninfer_value *value, ramp *found);

bool ramp_is_never_negative(const ramp *line);

/* Whether they are 0, 1, 2 and so on, up to `count`. */
bool ramp_counts_up(const nninfer_value *indices, nninfer_size count);

#endif
