#include "core/compile/device_context.h"

#include "core/base/error.h"
#include "core/opencl/nvidia/signals.h"

#include <math.h>

static nninfer_device_info described(const nn_device_overrides *overrides,
                                     const nninfer_device_info *real) {
    nninfer_device_info info = overrides->like ? *overrides->like : *real;
    if (overrides->vector)
        info.vector_width = (size_t)overrides->vector;
    if (overrides->compute_units)
        info.compute_units = (size_t)overrides->compute_units;
    if (overrides->max_items && (size_t)overrides->max_items < info.max_group_size)
        info.max_group_size = (size_t)overrides->max_items;
    if (overrides->local_bytes && (uint64_t)overrides->local_bytes < info.local_bytes)
        info.local_bytes = (uint64_t)overrides->local_bytes;
    if (overrides->max_buffer_bytes)
        info.max_buffer_bytes = (uint64_t)overrides->max_buffer_bytes;
    if (real->max_group_size < info.max_group_size)
        info.max_group_size = real->max_group_size;
    if (real->local_bytes < info.local_bytes)
        info.local_bytes = real->local_bytes;
    return info;
}

nn_device_figures nn_correct_figures(const nn_profile *profile, const nninfer_device_info *info,
                                     nn_vendor_figures vendor, const nn_rates *rates) {
    nn_device_figures figures = {*profile->unit, *profile->dispatch};
    if (profile->origin == NN_PUBLISHED)
        nn_apply_vendor_figures(vendor, &figures.unit);
    if (rates)
        nn_apply_rates(rates, info, &figures.unit, &figures.dispatch);
    return figures;
}

/* `rates` may be NULL. */
static void set_limits(nn_device_context *self, const nn_rates *rates) {
    const nn_settings *settings = self->settings;
    const nn_device_overrides *overrides = &settings->overrides.device;
    nninfer_device_info info = described(overrides, &self->device->info);
    nn_profile profile =
        nn_profile_in_shape(&info, overrides->shape ? overrides->shape == NN_GPU_SHAPE
                                                    : info.kind != NNINFER_DEVICE_CPU);
    nn_device_figures figures = nn_correct_figures(
        &profile, &info, overrides->like ? (nn_vendor_figures){0} : self->device->vendor, rates);
    profile.unit = &figures.unit;
    profile.dispatch = &figures.dispatch;
    self->unmeasured = profile.origin == NN_GUESSED && figures.unit.cooperative && !rates;

    nn_limits *limits = &self->limits;
    *limits = nn_limits_with(&info, &profile);
    limits->target.precision = settings->precision;
    if (limits->target.cooperative)
        limits->chain_ns = self->signals ? fmax(limits->chain_ns, 1) : 0;
    nn_limits_embed(limits, self->device->argument_bytes, !self->device->lacks_long);
    if (info.kind == NNINFER_DEVICE_CPU && settings->threads &&
        settings->threads < info.compute_units) {
        limits->rationed = limits->chain_ns > 0 && !limits->target.cooperative;
        if (limits->rationed)
            limits->target.compute_units = (int)settings->threads;
        else
            nn_log(&settings->logger, NNINFER_LOG_WARNING, "the threads of %s cannot be limited",
                   info.name);
    }
}

nn_device_context nn_device_context_of(const nn_settings *settings, const nn_device *device) {
    const nn_device_overrides *overrides = &settings->overrides.device;
    const char *own = overrides->like ? NULL : nn_signals_source(device);
    nn_device_context made = {.settings = settings,
                              .device = device,
                              .signals = overrides->signals ? overrides->signals : own};
    set_limits(&made, NULL);
    return made;
}

static bool streams_weights(const nninfer_graph *graph) {
    enum { MAX_CACHED_BYTES = 32 << 20 };
    size_t bytes = 0;
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->base.data && graph->values[i]->base.uses)
            bytes += nn_value_bytes(&graph->values[i]->base);
    return bytes > MAX_CACHED_BYTES;
}

nninfer_status nn_device_context_open(nn_device_context *device, const nninfer_graph *graph) {
    if (device->context.handle)
        return NNINFER_OK;
    device->context = (nn_context){.device = device->device,
                                   .cache_dir = device->settings->cache_dir,
                                   .programs = device->settings->programs,
                                   .logger = device->settings->logger,
                                   .streams_weights = streams_weights(graph)};
    return nn_context_open(&device->context, device->settings->queue);
}

void nn_device_context_close(nn_device_context *device) {
    nn_device_cache_sweep(&device->cache);
    nn_context_close(&device->context);
}

/* What a device fails to show only costs speed. */
static nninfer_status tolerate(const nn_device_context *device, nninfer_status status) {
    if (status != NNINFER_ERROR_DEVICE)
        return status;
    nn_log(&device->settings->logger, NNINFER_LOG_WARNING, "slower kernels will run: %s",
           nninfer_error());
    return NNINFER_OK;
}

static nninfer_status probe_matrix_units(nn_device_context *device, const nninfer_graph *graph) {
    const nn_settings *settings = device->settings;
    nn_limits *limits = &device->limits;
    nn_matrix_sources units = settings->overrides.device.matrix_units;
    if (!units.warp)
        NN_TRY(nn_expected_matrix_units(device->device, &units));
    if (!limits->target.cooperative || !units.warp)
        return NNINFER_OK;
    NN_TRY(nn_device_context_open(device, graph));
    NN_TRY(tolerate(device,
                    nn_probe_matrix_units(&device->context,
                                          settings->precision == NNINFER_PRECISION_F16, &units)));
    device->units = units;
    limits->target.units |=
        (units.warp ? NNINFER_UNIT_MATRIX : 0U) | (units.warpgroup ? NNINFER_UNIT_WARPGROUP : 0U);
    if (units.warpgroup && !settings->overrides.device.local_bytes)
        limits->max_local_bytes = NN_LARGE_CHIP_BYTES;
    return NNINFER_OK;
}

static nninfer_status probe_subgroups(nn_device_context *device, const nninfer_graph *graph) {
    int size = 0;
    NN_TRY(nn_device_context_open(device, graph));
    NN_TRY(nn_probe_subgroups(&device->context, &size));
    device->limits.target.units |= NNINFER_UNIT_SUBGROUP;
    return NNINFER_OK;
}

static nninfer_status measure(nn_device_context *device, const nninfer_graph *graph) {
    nn_rates rates;
    NN_TRY(nn_device_context_open(device, graph));
    NN_TRY(nn_find_rates(&device->context, &rates));
    set_limits(device, &rates);
    return NNINFER_OK;
}

nninfer_status nn_device_context_probe(nn_device_context *device, const nninfer_graph *graph) {
    const nn_program_store *programs = device->settings->programs;
    /* A bundle has its plans, and is to start at once. */
    bool planned = programs->no_compile || nn_bundle_was_read(programs->bundle);
    if (device->unmeasured && !planned)
        NN_TRY(tolerate(device, measure(device, graph)));
    if (device->limits.target.cooperative && device->device->subgroup_options && !device->signals)
        NN_TRY(tolerate(device, probe_subgroups(device, graph)));
    return device->settings->precision ? probe_matrix_units(device, graph) : NNINFER_OK;
}

nninfer_status nn_device_context_admit(nn_device_context *device, const nn_region *region,
                                       const nn_cached *program) {
    int built_limit = device->settings->overrides.device.built_limit;
    int64_t group_limit = program->launches ? region->items : (int64_t)program->info.group_limit;
    if (built_limit)
        group_limit = nninfer_min(group_limit, built_limit);
    int64_t excess = (int64_t)program->info.local_bytes - (int64_t)nn_local_limit(&device->context);
    if (group_limit >= region->items && excess <= 0)
        return NNINFER_OK;
    if (group_limit == 0 || excess > region->local_bytes)
        return NN_FAIL(NNINFER_ERROR_DEVICE, "the device cannot run even the smallest kernel");
    if (excess > 0)
        device->limits.max_local_bytes = region->local_bytes - excess;
    else
        device->limits.max_items = (int)group_limit;
    return NN_FAIL(NNINFER_ERROR_PLAN, "a built kernel exceeds the device's limits");
}
