#include "core/plan/limits.h"

/* Some CPU drivers report one core's cache, not the shared one behind it. */
enum { MIN_LAST_CACHE_BYTES = 8 << 20 };
/* Drivers keep a little local memory for themselves. */
enum { RESERVED_LOCAL_BYTES = 128 };
/* Of a kernel, besides the buffers of its values. */
enum { OTHER_ARGUMENTS = 10 };

/* OpenCL does not say, but a CPU device is the host's own. NEON has as many as AVX-512. */
#if defined(__aarch64__) || defined(_M_ARM64)
enum { NARROW_REGISTERS = 32 };
#else
enum { NARROW_REGISTERS = 16 };
#endif

static nninfer_target target_of(const nninfer_device_info *device, const nn_compute_unit *unit) {
    int vector = unit->cooperative || device->vector_width < 8 ? 4
                 : device->vector_width < 16                   ? 8
                                                               : 16;
    return (nninfer_target){.cooperative = unit->cooperative,
                            .vector = vector,
                            .vector_registers =
                                vector == 16 || unit->cooperative ? 32 : NARROW_REGISTERS,
                            .compute_units = nn_unit_count(device, unit),
                            .local_bytes = (int64_t)device->local_bytes - RESERVED_LOCAL_BYTES,
                            .subgroup_size = unit->subgroup_size,
                            .lanes = unit->lanes,
                            .unit_registers = unit->registers,
                            .item_registers = unit->item_registers,
                            .spare_registers = unit->spare_registers,
                            .hoists_loads = unit->hoists_loads};
}

nn_limits nn_limits_with(const nninfer_device_info *device, const nn_profile *profile) {
    const nn_dispatch_costs *dispatch = profile->dispatch;
    nninfer_target target = target_of(device, profile->unit);
    return (nn_limits){
        .target = target,
        .unit = *profile->unit,
        .max_local_bytes = target.local_bytes,
        .max_items = (int)nninfer_min((int64_t)device->max_group_size, 1024),
        .max_buffers = NN_MAX_ARGUMENTS - OTHER_ARGUMENTS,
        .max_buffer_bytes = (int64_t)device->max_buffer_bytes,
        .global_bytes = (int64_t)device->global_bytes,
        .cache_bytes = nninfer_max((int64_t)device->cache_bytes, MIN_LAST_CACHE_BYTES),
        .clock_ghz = nn_clock_ghz(device),
        .first_dispatch_ns = dispatch->first_dispatch_ns,
        .next_dispatch_ns = dispatch->next_dispatch_ns,
        .max_slice_ns = dispatch->max_slice_ns,
        .persistent = dispatch->persistent,
        .chain_ns = profile->chain_ns,
        .paced = profile->origin != NN_FITTED,
        .inlines_input = target.cooperative && profile->origin == NN_FITTED,
        .groups_may_wait = profile->groups_may_wait,
        .slow_to_wake = profile->slow_to_wake,
        .transfer_bytes_per_ns = device->shares_host_memory ? 0 : dispatch->bus_bytes_per_ns,
    };
}

nn_profile nn_profile_in_shape(const nninfer_device_info *device, bool cooperative) {
    nn_profile profile = *nn_profile_of(device);
    if (profile.unit->cooperative != cooperative) {
        profile.unit = nn_usual_unit(cooperative);
        profile.chain_ns = 0;
    }
    return profile;
}

nn_limits nn_limits_of(const nninfer_device_info *device, bool cooperative) {
    nn_profile profile = nn_profile_in_shape(device, cooperative);
    return nn_limits_with(device, &profile);
}

void nn_limits_embed(nn_limits *limits, size_t argument_bytes, bool has_long) {
    bool few = argument_bytes && argument_bytes < NN_MAX_ARGUMENTS * sizeof(uint64_t);
    if (few) {
        limits->max_buffers = (size_t)nninfer_max((int64_t)argument_bytes / 8 - OTHER_ARGUMENTS, 2);
        limits->inlines_input = false;
    }
    if (few || !has_long) /* a chain needs both */
        limits->chain_ns = 0;
}

void nn_limits_simplify(nn_limits *limits, int level) {
    static const struct {
        int items, registers;
        int64_t local_bytes;
    } most[NN_SIMPLEST] = {{128, 96, INT64_MAX}, {32, 48, 16 << 10}, {1, 48, 16 << 10}};
    nninfer_target *target = &limits->target;
    limits->chain_ns = limits->rationed ? limits->chain_ns : 0; /* only a chain can ration */
    if (!target->cooperative)
        return;
    target->units = 0;
    limits->inlines_input = false;
    limits->max_items = (int)nninfer_min(limits->max_items, most[level - 1].items);
    target->item_registers = (int)nninfer_min(target->item_registers,
                                              target->spare_registers + most[level - 1].registers);
    target->local_bytes = nninfer_min(target->local_bytes, most[level - 1].local_bytes);
    limits->max_local_bytes = nninfer_min(limits->max_local_bytes, target->local_bytes);
}
