/* OpenCL reports a device's units, clock and sizes, but no rates. These are rates for one unit and
 * one cycle that are typical of its kind; they need only rank plans, and `tune` measures. */
#include "core/plan/cost.h"

#include "core/plan/plan.h"

#include <math.h>

static const double CPU_OPERATIONS_PER_CYCLE = 2, CPU_GROUP_CYCLES = 150;
static const double CPU_CACHE_BYTES_PER_CYCLE = 24, CPU_MEMORY_BYTES_PER_CYCLE = 6;

static const double GPU_LANES = 128, GPU_SINGLE_ITEM_CYCLES = 1.7;
static const double GPU_CACHE_BYTES_PER_CYCLE = 67, GPU_MEMORY_BYTES_PER_CYCLE = 12;
static const double GPU_WAIT_CYCLES = 300, GPU_BARRIER_CYCLES = 75, GPU_GROUP_CYCLES = 1000;
/* What a unit holds at once. It has several times the local memory that one group may use. */
enum { GPU_REGISTERS = 65536, GPU_ITEM_REGISTERS = 255, GPU_ITEMS = 2048, GPU_GROUPS = 32 };
enum { GPU_SPARE_REGISTERS = 24 }; /* for an item's addresses and counters */
static const double GPU_LOCAL_MEMORIES = 4.7;

/* Some CPU drivers report one core's cache, not the shared one behind it. */
enum { MIN_LAST_CACHE_BYTES = 8 << 20 };
/* Drivers keep a little local memory for themselves. */
enum { RESERVED_LOCAL_BYTES = 128 };

nn_limits nn_limits_of(const nninfer_device_info *device, bool cooperative) {
    int vector = cooperative || device->vector_width < 8 ? 4 : device->vector_width < 16 ? 8 : 16;
    bool cpu = device->kind == NNINFER_DEVICE_CPU;
    return (nn_limits){
        .target = {.cooperative = cooperative,
                   .vector = vector,
                   .vector_registers = vector == 16 || cooperative ? 32 : 16,
                   .compute_units = (int)nninfer_max((int64_t)device->compute_units, 1),
                   .local_bytes = (int64_t)device->local_bytes - RESERVED_LOCAL_BYTES,
                   .subgroup_size = 32,
                   .lanes = (int)GPU_LANES,
                   .unit_registers = GPU_REGISTERS,
                   .item_registers = GPU_ITEM_REGISTERS,
                   .spare_registers = GPU_SPARE_REGISTERS},
        .max_local_bytes = (int64_t)device->local_bytes - RESERVED_LOCAL_BYTES,
        .max_items = (int)nninfer_min((int64_t)device->max_group_size, 1024),
        .max_buffers = NN_MAX_ARGUMENTS - 10, /* the rest is for a kernel's other arguments */
        .max_buffer_bytes = (int64_t)device->max_buffer_bytes,
        .global_bytes = (int64_t)device->global_bytes,
        .cache_bytes = nninfer_max((int64_t)device->cache_bytes, MIN_LAST_CACHE_BYTES),
        .clock_ghz = device->clock_mhz >= 100 ? (double)device->clock_mhz / 1000 : 1,
        .first_dispatch_ns = device->runs_on_caller ? 1500
                             : cpu                  ? 30000
                                                    : 10000,
        .next_dispatch_ns = device->runs_on_caller ? 1000
                            : cpu                  ? 15000
                                                   : 5500,
        .transfer_bytes_per_ns = device->shares_host_memory ? 0 : 10,
    };
}

/* Two things that overlap, though never perfectly. */
static double overlap(double a, double b) { return fmax(a, b) + fmin(a, b) / 4; }

static double cpu_cycles(const nn_limits *limits, const nn_work *work) {
    int64_t units = nninfer_min(limits->target.compute_units, work->groups);
    double group = overlap(work->operations / CPU_OPERATIONS_PER_CYCLE,
                           work->bytes / CPU_CACHE_BYTES_PER_CYCLE);
    double cycles = (double)nninfer_ceil_div(work->groups, units) * (group + CPU_GROUP_CYCLES);
    if (units > 1) /* threads start at different times, and one ends a group after the other */
        cycles += fmin(group / 4, limits->first_dispatch_ns * limits->clock_ghz * 2);
    cycles += work->written_bytes / CPU_MEMORY_BYTES_PER_CYCLE / (double)units;
    if (work->distinct_bytes < (double)limits->cache_bytes / 2)
        return cycles;
    return overlap(cycles, work->distinct_bytes / CPU_MEMORY_BYTES_PER_CYCLE / (double)units);
}

static int64_t item_registers(const nn_limits *limits, const nn_work *work) {
    return work->registers + work->held_vectors * limits->target.vector + GPU_SPARE_REGISTERS;
}

bool nn_work_has_registers(const nn_limits *limits, const nn_work *work) {
    return work->held_vectors == 0 ||
           item_registers(limits, work) <=
               nninfer_min(GPU_ITEM_REGISTERS, GPU_REGISTERS / work->items);
}

/* Groups that share a unit hide each other's waits. */
static double gpu_cycles(const nn_limits *limits, const nn_work *work) {
    int64_t units = limits->target.compute_units;
    int64_t queued = nninfer_ceil_div(work->groups, units);
    int64_t room = nninfer_min(GPU_GROUPS, GPU_ITEMS / work->items);
    room = nninfer_min(room, GPU_REGISTERS / (work->items * item_registers(limits, work)));
    room = nninfer_min(room, (int64_t)(GPU_LOCAL_MEMORIES * (double)limits->target.local_bytes) /
                                 nninfer_max(work->local_bytes, 1));
    int64_t waves = nninfer_ceil_div(queued, nninfer_max(room, 1));

    double busy = overlap(work->operations / GPU_LANES, work->bytes / GPU_CACHE_BYTES_PER_CYCLE);
    double alone = fmax(busy, work->operations / work->items * GPU_SINGLE_ITEM_CYCLES) +
                   work->waits * GPU_WAIT_CYCLES + work->barriers * GPU_BARRIER_CYCLES +
                   GPU_GROUP_CYCLES;
    double cycles =
        overlap((double)queued * busy, (double)waves * alone) - (double)waves * busy / 4;
    /* A wave's groups all store at its end, with no arithmetic left to hide that. */
    double bandwidth = GPU_MEMORY_BYTES_PER_CYCLE * (double)units;
    return overlap(cycles, (work->distinct_bytes - work->written_bytes) / bandwidth) +
           work->written_bytes / bandwidth;
}

double nn_work_ns(const nn_limits *limits, const nn_work *work) {
    return (limits->target.cooperative ? gpu_cycles(limits, work) : cpu_cycles(limits, work)) /
           limits->clock_ghz;
}

double nn_plan_call_ns(const nn_plan *plan, int64_t rows) {
    const nn_request *request = &plan->request;
    double ns = plan->cost_ns * (double)rows / (double)request->rows;
    /* The host's copy to or from pinned memory takes about as long as the bus. */
    if (request->limits.transfer_bytes_per_ns > 0)
        ns += 2 * (double)nn_plan_row_bytes(plan, 0, request->steps->port_count) * (double)rows /
              request->limits.transfer_bytes_per_ns;
    return ns;
}
