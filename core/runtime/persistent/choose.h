/* Choosing the device and plan of a persistent kernel, and having it built and tested. */
#ifndef NN_RUNTIME_PERSISTENT_CHOOSE_H
#define NN_RUNTIME_PERSISTENT_CHOOSE_H

#include "core/compile/specialization.h"
#include "core/runtime/persistent/kernel.h"

#define NN_OPEN_SIZES_REFUSAL "the model has open sizes; shape hints can fix them"

/* The specialization's, made once. A refusal is no error. With a `baseline`, an executable for one
 * row, the kernel is launched for each call and must be faster than that. */
nninfer_status nn_choose_persistent(nn_specialization *specialization,
                                    const nn_executable *baseline, const nn_listener *listener,
                                    const nn_persistent_kernel **result);

#endif
