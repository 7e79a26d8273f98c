/* Forming a device group by measurement, on made-up rows. */
#ifndef NN_RUNTIME_MULTI_CALIBRATE_H
#define NN_RUNTIME_MULTI_CALIBRATE_H

#include "core/runtime/multi/device_group.h"

/* Times each of the specialization's devices on calls of `rows` rows, alone and together. */
nninfer_status nn_calibrate(nn_specialization *specialization, int64_t rows,
                            const nn_listener *listener, nn_device_group **result);

#endif
