#ifndef NN_TESTS_FAULTS_WRAP_OPENCL_H
#define NN_TESTS_FAULTS_WRAP_OPENCL_H

#include "nninfer/opencl.h"
#include "tests/faults/wrap.h"

/* Any function may return this, and drivers do once a device is lost. */
enum { FAULT = CL_OUT_OF_RESOURCES };

static inline void *refuse(cl_int *code) {
    if (code)
        *code = FAULT;
    return NULL;
}

static inline void *created(live_kind kind, void *object) {
    layer_count(kind, object != NULL);
    return object;
}

#endif
