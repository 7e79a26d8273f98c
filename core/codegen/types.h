/* The names of types in OpenCL C. */
#ifndef NN_CODEGEN_TYPES_H
#define NN_CODEGEN_TYPES_H

#include "core/ir/graph.h"

/* Whether a kernel's variables hold it as floats. A bfloat16 or a float64 stays bits. */
static inline bool nn_cl_is_float(nninfer_type type) {
    return type == NNINFER_FLOAT32 || type == NNINFER_FLOAT16;
}

/* To point to. */
static inline const char *nn_cl_stored_type(nninfer_type type) { return nn_types[type].opencl; }

/* To compute with. */
static inline const char *nn_cl_type(nninfer_type type) {
    return nn_cl_is_float(type) ? "float" : nn_cl_stored_type(type);
}

#endif
