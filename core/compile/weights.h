/* Bringing a kernel's constants to a device, unless it holds them already. */
#ifndef NN_COMPILE_WEIGHTS_H
#define NN_COMPILE_WEIGHTS_H

#include "core/codegen/kernel.h"
#include "core/compile/device_context.h"

/* Each sets `*entry` to one that the caller must drop, even on failure, or leaves it NULL. */
nninfer_status nn_load_weights(nn_device_context *device, const nn_kernel *kernel,
                               nn_cached **entry);
nninfer_status nn_load_large_constant(nn_device_context *device, const nninfer_value *large,
                                      nn_cached **entry);

#endif
