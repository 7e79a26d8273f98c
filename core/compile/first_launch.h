/* A kernel's first launch, on a row of zeros. */
#ifndef NN_COMPILE_FIRST_LAUNCH_H
#define NN_COMPILE_FIRST_LAUNCH_H

#include "core/compile/chain.h"

/* Describes a built kernel and runs one group of it. That it does not launch is an error unless the
 * description gives the reason: too much local memory, or too large a group. */
nninfer_status nn_first_launch(const nn_context *context, const nn_plan *plan,
                               const nn_region *region, const nn_built_kernel *built,
                               nn_cl_kernel_info *info, bool *launches);

nninfer_status nn_first_launch_of_chain(const nn_context *context, const nn_chain *chain,
                                        cl_program program, nn_cl_kernel_info *info,
                                        bool *launches);

/* For the launches of a chain in up to so many groups. */
nninfer_status nn_make_counters(const nn_context *context, size_t groups, cl_mem *counters);

#endif
