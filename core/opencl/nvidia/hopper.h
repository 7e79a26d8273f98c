/* Editing the PTX for NVIDIA's Hopper. */
#ifndef NN_OPENCL_NVIDIA_HOPPER_H
#define NN_OPENCL_NVIDIA_HOPPER_H

#include "core/opencl/context.h"

/* Puts in force the instructions that hopper_matrix.cl writes as comments. */
extern const nn_binary_editor nn_hopper_editor;

#endif
