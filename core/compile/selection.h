/* Which devices the `device` option names. */
#ifndef NN_COMPILE_SELECTION_H
#define NN_COMPILE_SELECTION_H

#include "core/opencl/opencl.h"

typedef struct {
    const nn_device *devices[NN_MAX_DEVICES]; /* none for the reference */
    size_t count;
    bool shares_calls; /* all of them may work on one call; otherwise one is chosen */
} nn_selection;

nninfer_status nn_select_devices(const char *choice, nn_selection *selection);

#endif
