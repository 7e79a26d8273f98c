/* What a persistent kernel needs and OpenCL does not promise: that its groups run together, that
 * they and the host see each other's writes meanwhile, and that a plain 64-bit word is never seen
 * in halves. */
#ifndef NN_RUNTIME_PERSISTENT_SELF_TEST_H
#define NN_RUNTIME_PERSISTENT_SELF_TEST_H

#include "core/runtime/persistent/kernel.h"

/* Times a built kernel's waits, and counts the groups that run together. If that is all of them, it
 * fails with NNINFER_ERROR_PLAN unless real values arrive whole. `idle_polls`, if not 0, stands in
 * for what was timed. */
nninfer_status nn_persistent_self_test(nn_persistent_kernel *persistent, uint32_t idle_polls,
                                       int64_t *found);

#endif
