#include "core/plan/cost.h"

#include "core/plan/plan.h"

#include <math.h>

/* Two things that overlap, though never perfectly. */
static double overlap(double a, double b) { return fmax(a, b) + fmin(a, b) / 4; }

static double busy_cycles(const nn_compute_unit *unit, const nn_work *work) {
    return overlap(work->operations / unit->lanes, work->bytes / unit->cache_bytes_per_cycle);
}

/* A chain compiles like layers once, and a region compiles each: a whole transformer then takes ten
 * times as long to build. So where a cut costs next to nothing, each fused step must gain a little.
 */
static double price_of_code(const nn_limits *limits, const nn_work *work, double cycles) {
    enum { LONG_CYCLES = 500000 };
    return limits->chain_ns > 0 && cycles > LONG_CYCLES && work->steps > 1
               ? cycles * 0.005 * (double)(work->steps - 1)
               : 0;
}

static double cpu_cycles(const nn_limits *limits, const nn_work *work) {
    const nn_compute_unit *unit = &limits->unit;
    int64_t units = nninfer_min(limits->target.compute_units, work->groups);
    double group = busy_cycles(unit, work);
    double cycles = (double)nninfer_ceil_div(work->groups, units) * (group + unit->group_cycles);
    if (units > 1) /* threads start at different times, and one ends a group after the other */
        cycles +=
            fmin(group / 4,
                 2 * (limits->chain_ns > 0 ? 2 * limits->chain_ns : limits->first_dispatch_ns) *
                     limits->clock_ghz);
    cycles += work->written_bytes / unit->memory_bytes_per_cycle / (double)units;
    double from_memory = work->distinct_bytes < (double)limits->cache_bytes / 2
                             ? work->cold_bytes
                             : work->distinct_bytes;
    cycles = overlap(cycles, from_memory / unit->memory_bytes_per_cycle / (double)units);
    return cycles + price_of_code(limits, work, cycles);
}

static int64_t live_floats(const nn_limits *limits, const nn_work *work) {
    return work->registers + work->held_vectors * limits->target.vector;
}

bool nn_work_has_registers(const nn_limits *limits, const nn_work *work) {
    return work->held_vectors == 0 || !limits->target.cooperative || /* a CPU has a stack */
           live_floats(limits, work) <= nninfer_free_registers(&limits->target, work->items);
}

/* Stages refuse a variant that cannot fit by itself. This is for what the compiler adds, and for
 * those that have no smaller variant. */
static bool may_spill(const nn_limits *limits, const nn_work *work) {
    int64_t extra = work->map_registers + work->fused * limits->unit.fused_registers;
    return limits->unit.fused_registers &&
           live_floats(limits, work) + extra > nninfer_free_registers(&limits->target, work->items);
}

/* Groups that share a unit hide each other's waits. */
static double gpu_cycles(const nn_limits *limits, const nn_work *work) {
    const nn_compute_unit *unit = &limits->unit;
    int64_t item_registers = live_floats(limits, work) + unit->spare_registers;
    int64_t units = limits->target.compute_units;
    int64_t queued = nninfer_ceil_div(work->groups, units);
    int64_t room = nninfer_min(unit->groups, unit->items / work->items);
    room = nninfer_min(room, unit->registers / (work->items * item_registers));
    room = nninfer_min(room, (int64_t)(unit->local_memories * (double)limits->target.local_bytes) /
                                 nninfer_max(work->local_bytes, 1));
    int64_t waves = nninfer_ceil_div(queued, work->chained ? 1 : nninfer_max(room, 1));
    /* A chain asks for its weights while it waits. */
    double wait = unit->wait_cycles + (work->cold_bytes > 0 && !work->chained) * unit->miss_cycles;

    double busy = busy_cycles(unit, work);
    double alone = fmax(busy, work->operations / work->items * unit->item_cycles) +
                   work->waits * wait + work->barriers * unit->barrier_cycles + unit->group_cycles;
    double cycles =
        overlap((double)queued * busy, (double)waves * alone) - (double)waves * busy / 4;
    /* A wave's groups all store at its end, with no arithmetic left to hide that. */
    double bandwidth = unit->memory_bytes_per_cycle * (double)units;
    return overlap(cycles, (work->distinct_bytes - work->written_bytes) / bandwidth) +
           work->written_bytes / bandwidth;
}

double nn_work_ns(const nn_limits *limits, const nn_work *work) {
    enum { SPILLING = 4 }; /* a guess, large enough that any other plan wins */
    return (limits->target.cooperative
                ? gpu_cycles(limits, work) * (may_spill(limits, work) ? SPILLING : 1)
                : cpu_cycles(limits, work)) /
           limits->clock_ghz;
}

double nn_products_ns(const nn_limits *limits, double products) {
    const nninfer_target *target = &limits->target;
    double lanes = limits->unit.lanes * (target->cooperative ? 1.0 : target->vector);
    return products / lanes / target->compute_units / limits->clock_ghz;
}

double nn_memory_ns(const nn_limits *limits, double bytes) {
    return bytes / limits->unit.memory_bytes_per_cycle / limits->target.compute_units /
           limits->clock_ghz;
}

double nn_plan_call_ns(const nn_plan *plan, int64_t rows) {
    const nn_request *request = &plan->request;
    double ns = plan->cost_ns * (double)rows / (double)request->rows;
    /* The host's copy to or from pinned memory takes about as long as the bus. */
    if (request->limits.transfer_bytes_per_ns > 0)
        ns += 2 * (double)nn_plan_visible_bytes(plan) * (double)rows /
              request->limits.transfer_bytes_per_ns;
    return ns;
}
