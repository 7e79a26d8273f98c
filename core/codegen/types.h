/* The names of types in OpenCL C. */
#ifndef NN_CODEGEN_TYPES_H
#define NN_CODEGEN_TYPES_H

#include "nninfer/nninfer.h"

/* To compute with. */
static inline const char *nn_cl_type(nninfer_type type) {
    static const char *const names[] = {"float", "long", "int", "uchar", "float"};
    return names[type];
}

/* To point to. */
static inline const char *nn_cl_stored_type(nninfer_type type) {
    return type == NNINFER_FLOAT16 ? "ushort" : nn_cl_type(type);
}

#endif
