/* One device as a compiler uses it: its limits, its OpenCL context, and what it holds. */
#ifndef NN_COMPILE_DEVICE_CONTEXT_H
#define NN_COMPILE_DEVICE_CONTEXT_H

#include "core/compile/device_cache.h"
#include "core/compile/settings.h"
#include "core/plan/limits.h"
#include "core/target/rates.h"

typedef struct {
    const nn_settings *settings;
    const nn_device *device;
    const char *signals; /* for a GPU's chains, or NULL */
    nn_limits limits;
    bool unmeasured;         /* it has no profile, and the limits have no rates of its own yet */
    nn_matrix_sources units; /* those that passed their probe */
    nn_context context;      /* opened on first use */
    nn_device_cache cache;
} nn_device_context;

typedef struct {
    nn_compute_unit unit;
    nn_dispatch_costs dispatch;
} nn_device_figures;

/* A profile's own, corrected by the maker's queries and then by `rates`, which may be NULL. */
nn_device_figures nn_correct_figures(const nn_profile *profile, const nninfer_device_info *info,
                                     nn_vendor_figures vendor, const nn_rates *rates);

nn_device_context nn_device_context_of(const nn_settings *settings, const nn_device *device);

/* Opens the OpenCL context, for weights like the graph's, unless it is open. */
nninfer_status nn_device_context_open(nn_device_context *device, const nninfer_graph *graph);

/* Its executables must have been freed. */
void nn_device_context_close(nn_device_context *device);

/* Puts into the limits what only a trial shows: the rates of a device that has no profile, and the
 * units that work. */
nninfer_status nn_device_context_probe(nn_device_context *device, const nninfer_graph *graph);

/* If the region's built program turns out to exceed a limit, this lowers the limits for the next
 * plan and fails with NNINFER_ERROR_PLAN. */
nninfer_status nn_device_context_admit(nn_device_context *device, const nn_region *region,
                                       const nn_cached *program);

#endif
