#include "core/target/profile.h"

#include <string.h>

/* Fitted on an AMD EPYC (Zen 3) under PoCL. */
static const nn_compute_unit EPYC = {
    .lanes = 2,
    .cache_bytes_per_cycle = 24,
    .memory_bytes_per_cycle = 6,
    .group_cycles = 150,
};

/* Fitted on an NVIDIA H200. */
static const nn_compute_unit H200 = {
    .cooperative = true,
    .lanes = 128,
    .cache_bytes_per_cycle = 67,
    .memory_bytes_per_cycle = 12,
    .group_cycles = 1000,
    .subgroup_size = 32,
    .item_cycles = 1.7,
    .wait_cycles = 300,
    .miss_cycles = 300,
    .barrier_cycles = 75,
    .items = 2048,
    .groups = 32,
    .local_memories = 4.62,
    .registers = 65536,
    .item_registers = 255,
    .spare_registers = 24,
};

/* The other GPUs have their makers' figures for lanes, subgroups and what a unit holds, and
 * `spare_registers` from their compilers' reports (tools/gpus). Bandwidths are shares of a typical
 * model's. Nobody has timed their waits, which are the H200's. */
#define UNTIMED_GPU \
    .cooperative = true, .group_cycles = 1000, .item_cycles = 1.7, .wait_cycles = 300, \
    .miss_cycles = 300, .barrier_cycles = 75, .hoists_loads = true

/* A subslice or Xe-core: 16 engines of 7 threads, each with 128 registers of 8 lanes. The compiler
 * gives a thread 16 or 32 items where they then fit. */
static const nn_compute_unit XE = {
    UNTIMED_GPU,
    .lanes = 128,
    .cache_bytes_per_cycle = 64,
    .memory_bytes_per_cycle = 7,
    .subgroup_size = 16,
    .items = 1792,
    .groups = 16,
    .local_memories = 2,
    .registers = 16 * 7 * 128 * 8,
    .item_registers = 128,
    .spare_registers = 40,
    .fused_registers = 24,
    .engines = 16,
};

/* A workgroup processor, which AMD's driver counts as one unit. */
static const nn_compute_unit RDNA = {
    UNTIMED_GPU,           .lanes = 128,          .cache_bytes_per_cycle = 64,
    .subgroup_size = 32,   .items = 2048,         .memory_bytes_per_cycle = 6,
    .groups = 32,          .local_memories = 2,   .registers = 131072,
    .item_registers = 256, .spare_registers = 64, .fused_registers = 32,
};

/* A compute unit of GCN or CDNA, or half of the above, which is what Mesa counts. */
static const nn_compute_unit GCN = {
    UNTIMED_GPU,           .lanes = 64,           .cache_bytes_per_cycle = 32,
    .subgroup_size = 64,   .items = 2048,         .memory_bytes_per_cycle = 4,
    .groups = 16,          .local_memories = 1,   .registers = 65536,
    .item_registers = 256, .spare_registers = 64, .fused_registers = 32,
};

/* A shader core of the G610 and G710. Its local memory is only cached global memory. */
static const nn_compute_unit VALHALL = {
    UNTIMED_GPU,          .lanes = 64,           .cache_bytes_per_cycle = 32,
    .subgroup_size = 16,  .items = 2048,         .memory_bytes_per_cycle = 5,
    .groups = 32,         .local_memories = 4,   .registers = 65536,
    .item_registers = 64, .spare_registers = 24, .fused_registers = 8,
};

/* A shader processor of the 600 and 700 series. */
static const nn_compute_unit ADRENO = {
    UNTIMED_GPU,           .lanes = 128,          .cache_bytes_per_cycle = 32,
    .subgroup_size = 64,   .items = 2048,         .memory_bytes_per_cycle = 6,
    .groups = 16,          .local_memories = 1,   .registers = 49152,
    .item_registers = 192, .spare_registers = 64, .fused_registers = 32,
};

/* A core of the M1's GPU. */
static const nn_compute_unit APPLE = {
    UNTIMED_GPU,           .lanes = 128,          .cache_bytes_per_cycle = 32,
    .subgroup_size = 32,   .items = 3072,         .memory_bytes_per_cycle = 7,
    .groups = 24,          .local_memories = 2,   .registers = 53248,
    .item_registers = 128, .spare_registers = 40, .fused_registers = 24,
};

/* One set of figures serves every kind of dispatch. */
#define SHARED_COSTS \
    .bus_bytes_per_ns = 10, \
    .persistent = {.hop_ns = 200, .word_ns = 0.5, .unlucky_poll_ns = 500, .relay_ns = 800}

static const nn_dispatch_costs ON_THE_CALLER = {1500, 1000, .max_slice_ns = 250e6, SHARED_COSTS};
static const nn_dispatch_costs TO_THREADS = {30000, 15000, .max_slice_ns = 250e6, SHARED_COSTS};
static const nn_dispatch_costs TO_OWN_THREADS = {18000, 15000, .max_slice_ns = 250e6, SHARED_COSTS};
static const nn_dispatch_costs TO_A_CARD = {10000, 5500, .max_slice_ns = 250e6, SHARED_COSTS};
/* Guesses. These GPUs mostly drive a display too, and Linux resets some after half a second. */
static const nn_dispatch_costs ON_A_DESKTOP = {40000, 8000, .max_slice_ns = 100e6, SHARED_COSTS};
static const nn_dispatch_costs ON_A_CHIP = {200000, 20000, .max_slice_ns = 100e6, SHARED_COSTS};

static const char POCL[] = "Portable Computing Language";

static const nn_profile PROFILES[] = {
    /* Its clFinish does not wait for what clFlush has started. */
    {"unsound", "rusticl", .driver = "22.", .unit = &H200, &TO_A_CARD, .unsound = true},
    /* PoCL's calling-thread device, before and since version 4. */
    {"pocl-caller", POCL, "basic-", .unit = &EPYC, &ON_THE_CALLER, .runs_on_caller = true,
     .chain_ns = 1000},
    {"pocl-caller", POCL, "cpu-minimal-", .unit = &EPYC, &ON_THE_CALLER, .runs_on_caller = true,
     .chain_ns = 1000},
    {"pocl", POCL, .only_cpus = true, .unit = &EPYC, &TO_OWN_THREADS, .chain_ns = 1000,
     .slow_to_wake = true},
    {"nvidia", "NVIDIA CUDA", .unit = &H200, &TO_A_CARD, .halts_on_fault = true, .chain_ns = 1500,
     .groups_may_wait = true},
    {"cpu", .only_cpus = true, .unit = &EPYC, &TO_THREADS},
    {"nvidia-elsewhere", .device = "NVIDIA", .unit = &H200, &TO_A_CARD},
    {"intel", .device = "Intel", .unit = &XE, &ON_A_DESKTOP, NN_PUBLISHED},
    {"amd-gcn", .device = "Radeon", .unit = &GCN, &ON_A_DESKTOP, NN_PUBLISHED},
    {"amd-rdna", .device = "gfx1", .unit = &RDNA, &ON_A_DESKTOP, NN_PUBLISHED},
    {"amd-gcn", "AMD Accelerated", .unit = &GCN, &ON_A_DESKTOP, NN_PUBLISHED},
    {"mali", .device = "Mali", .unit = &VALHALL, &ON_A_CHIP, NN_PUBLISHED},
    {"mali", "ARM Platform", .unit = &VALHALL, &ON_A_CHIP, NN_PUBLISHED},
    {"adreno", .device = "Adreno", .unit = &ADRENO, &ON_A_CHIP, NN_PUBLISHED},
    {"adreno", "rusticl", "FD", .unit = &ADRENO, &ON_A_CHIP, NN_PUBLISHED},
    {"apple", .device = "Apple", .unit = &APPLE, &ON_A_CHIP, NN_PUBLISHED},
    {"unknown", .unit = &H200, &TO_A_CARD, NN_GUESSED},
};

static bool starts_with(const char *pattern, const char *text) {
    return !pattern || (text && !strncmp(text, pattern, strlen(pattern)));
}

static bool matches(const nn_profile *profile, const nninfer_device_info *device) {
    return starts_with(profile->platform, device->platform) &&
           (!profile->device || (device->name && strstr(device->name, profile->device))) &&
           starts_with(profile->driver, device->driver) &&
           (!profile->only_cpus || device->kind == NNINFER_DEVICE_CPU);
}

const nn_profile *nn_profile_of(const nninfer_device_info *device) {
    const nn_profile *profile = PROFILES;
    while (!matches(profile, device))
        profile++;
    return profile;
}

const nn_compute_unit *nn_usual_unit(bool cooperative) { return cooperative ? &H200 : &EPYC; }

void nn_apply_vendor_figures(nn_vendor_figures vendor, nn_compute_unit *unit) {
    if (!unit->cooperative || !vendor.least_subgroup)
        return;
    if (!unit->engines) {
        unit->subgroup_size = vendor.least_subgroup;
    } else if (vendor.engines && vendor.threads_per_engine) {
        int threads = vendor.engines * vendor.threads_per_engine;
        unit->engines = vendor.engines;
        unit->lanes = vendor.engines * vendor.least_subgroup;
        unit->items = threads * unit->subgroup_size;
        unit->registers = threads * vendor.least_subgroup * unit->item_registers;
    }
}
