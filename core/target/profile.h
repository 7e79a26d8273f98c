/* What OpenCL does not report of a device: its rates, registers and quirks. The rates need only
 * rank plans, and `tune` measures. docs/porting.md says how to add a profile. */
#ifndef NN_TARGET_PROFILE_H
#define NN_TARGET_PROFILE_H

#include "nninfer/nninfer.h"

/* One compute unit: a core, or the part of a GPU that runs whole work-groups. */
typedef struct {
    bool cooperative; /* a GPU: items work together. Otherwise a group is one item with vectors */
    int lanes;        /* instructions that it starts in a cycle; on a CPU, of whole vectors */
    double cache_bytes_per_cycle, memory_bytes_per_cycle;
    double group_cycles; /* to start and end a work-group */

    /* The rest is only for a cooperative one. */
    int subgroup_size;
    double item_cycles;    /* between the instructions of an item that runs alone */
    double wait_cycles;    /* for a read of global memory */
    double miss_cycles;    /* more, for one that no cache has */
    double barrier_cycles; /* for a barrier */
    /* What it holds at once. */
    int items, groups;
    double local_memories; /* as a multiple of the local memory that one group may use */
    /* Of 32 bits: in all, for one item at most, and for an item's addresses and counters. */
    int registers, item_registers, spare_registers;
    /* More, in a region of several stages. If not 0, plans pay for all that is likely to spill. */
    int fused_registers;
    bool hoists_loads; /* as in nninfer_target */
    int engines;       /* where OpenCL counts these instead, as it does Intel's EUs; else 0 */
} nn_compute_unit;

/* What passing values costs a persistent kernel. */
typedef struct {
    double hop_ns, word_ns; /* from one group to the next: once, and for each word */
    /* Where several groups poll the host, a call waits for the unluckiest. Or else it waits for a
     * group that relays the inputs to them. */
    double unlucky_poll_ns, relay_ns;
} nn_persistent_costs;

typedef struct {
    double first_dispatch_ns, next_dispatch_ns; /* the first includes waiting for the result */
    double bus_bytes_per_ns;                    /* unless it shares the host's memory */
    double max_slice_ns; /* far below a display's watchdog, and short enough to show progress */
    nn_persistent_costs persistent;
} nn_dispatch_costs;

typedef enum {
    NN_FITTED,    /* to timings on such a device */
    NN_PUBLISHED, /* by its maker. Estimates may be far off, so slices are sized by measured time */
    NN_GUESSED    /* likewise, and its rates are measured before it is first planned for */
} nn_figures_origin;

typedef struct {
    const char *name;
    /* The devices that it is for. `device` is a part of their name, and the others are the start of
     * theirs. NULL matches all. */
    const char *platform, *device, *driver;
    bool only_cpus;

    const nn_compute_unit *unit;
    const nn_dispatch_costs *dispatch;
    nn_figures_origin origin;

    bool runs_on_caller; /* kernels run on the thread that launches them */
    /* A command that goes wrong as it runs ends the context: no later one runs, and waits fail. */
    bool halts_on_fault;
    /* From one region of a chain to the next; 0 if it runs none. That needs groups that see
     * each other's writes, and functions that are not all inlined: see codegen/chain.h. */
    double chain_ns;
    bool slow_to_wake; /* its wait for short work is slower than yielding: see nn_queue_yield */
    /* A kernel whose groups wait for each other is known not to hang it, and so may run unasked. */
    bool groups_may_wait;
    bool unsound; /* it gives wrong results, and is not offered */
} nn_profile;

/* The first that matches. There always is one. */
const nn_profile *nn_profile_of(const nninfer_device_info *device);

/* The unit for which a device that passes as another kind is planned. */
const nn_compute_unit *nn_usual_unit(bool cooperative);

/* What the queries of a maker's extensions say. Each is 0 where there is none. */
typedef struct {
    int least_subgroup;              /* items in the narrowest wavefront or hardware thread */
    int engines, threads_per_engine; /* of one compute unit */
} nn_vendor_figures;

void nn_apply_vendor_figures(nn_vendor_figures vendor, nn_compute_unit *unit);

static inline int nn_unit_count(const nninfer_device_info *device, const nn_compute_unit *unit) {
    size_t count = device->compute_units / (size_t)(unit->engines ? unit->engines : 1);
    return count ? (int)count : 1;
}

/* Some drivers report a clock of 1 MHz. */
static inline double nn_clock_ghz(const nninfer_device_info *device) {
    return device->clock_mhz >= 100 ? (double)device->clock_mhz / 1000 : 1;
}

#endif
