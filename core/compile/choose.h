/* Choosing the device and plan for a size of call. */
#ifndef NN_COMPILE_CHOOSE_H
#define NN_COMPILE_CHOOSE_H

#include "core/compile/specialization.h"

/* The best executable for calls of `rows` rows, on `only` or else on any device. It is built unless
 * the specialization has it. */
nninfer_status nn_choose_executable(nn_specialization *specialization, nn_device_context *only,
                                    int64_t rows, const nn_listener *listener,
                                    const nn_executable **executable);

#endif
