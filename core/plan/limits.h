/* A device as the planner sees it: plain data, so that planning needs no OpenCL. */
#ifndef NN_PLAN_LIMITS_H
#define NN_PLAN_LIMITS_H

#include "core/base/api.h"
#include "core/target/profile.h"
#include "nninfer/layer.h"

/* OpenCL guarantees 1,024 bytes of arguments. */
enum { NN_MAX_ARGUMENTS = 1024 / 8 };

/* On a GPU, a chain has one group of this size on each unit, which keeps a table in local memory.
 */
enum { NN_CHAIN_ITEMS = 256, NN_CHAIN_TABLE_BYTES = 5 << 10 };

typedef struct {
    nninfer_target target;
    nn_compute_unit unit;
    int max_items;
    int64_t max_local_bytes; /* the target's, or more where its warpgroup unit declares them */
    size_t max_buffers;      /* arguments of one kernel */
    int64_t max_buffer_bytes, global_bytes, cache_bytes;
    double clock_ghz;
    double first_dispatch_ns, next_dispatch_ns, max_slice_ns; /* as in its profile */
    double transfer_bytes_per_ns;                             /* 0 where host memory is shared */
    nn_persistent_costs persistent;
    double chain_ns; /* likewise; if not 0, a plan of several regions can be one kernel */
    bool rationed;   /* the device has more units than the target, and they must stay idle */
    bool paced;      /* estimates may be far off, so the executor sizes slices by measured time */
    bool inlines_input; /* a small one may be an argument; many compilers copy that to memory */
    bool groups_may_wait, slow_to_wake; /* as in its profile */
} nn_limits;

static inline unsigned nn_tensor_cores(const nninfer_target *target) {
    return target->units & (NNINFER_UNIT_MATRIX | NNINFER_UNIT_WARPGROUP);
}

nn_limits nn_limits_with(const nninfer_device_info *device, const nn_profile *profile);

/* The device's own. `cooperative` picks the shape of the kernels; if that is not the device's own,
 * they are planned for the usual compute unit of that shape. */
nn_profile nn_profile_in_shape(const nninfer_device_info *device, bool cooperative);

/* With that profile. */
nn_limits nn_limits_of(const nninfer_device_info *device, bool cooperative);

/* For a device whose kernels may take fewer bytes of arguments, or lack 64-bit integers. */
void nn_limits_embed(nn_limits *limits, size_t argument_bytes, bool has_long);

/* Lowers the limits so that kernels come out simpler, and more so at each level from 1. */
enum { NN_SIMPLEST = 3 };
void nn_limits_simplify(nn_limits *limits, int level);

#endif
