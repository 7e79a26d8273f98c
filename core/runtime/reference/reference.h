/* The executor for the "reference" device: the graph in plain C, with no OpenCL. */
#ifndef NN_RUNTIME_REFERENCE_REFERENCE_H
#define NN_RUNTIME_REFERENCE_REFERENCE_H

#include "core/compile/specialization.h"
#include "core/runtime/executor.h"

nninfer_status nn_reference_create(const nn_specialization *specialization, nn_executor **result);

#endif
