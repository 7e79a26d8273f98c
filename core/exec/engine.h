/* An engine holds what sessions on one model share: contexts, programs, device weights and plans.
 * What it hands out is immutable and lives as long as it does. */
#ifndef NN_EXEC_ENGINE_H
#define NN_EXEC_ENGINE_H

#include "core/base/api.h"
#include "core/codegen/kernel.h"
#include "core/model/family.h"
#include "core/opencl/cache.h"
#include "core/opencl/opencl.h"
#include "core/os/thread.h"
#include "core/plan/plan.h"

/* What tests and `verify` may change. Zero leaves each as it is. */
typedef struct {
    enum { NN_OWN_SHAPE, NN_CPU_SHAPE, NN_GPU_SHAPE } shape; /* of the kernels */
    int vector;                                              /* lanes of CPU-shaped kernels */
    int max_items;                                           /* the device's limit on a group */
    int compute_units;
    int built_limit; /* a limit that shows only once a kernel is built */
    int64_t local_bytes, max_buffer_bytes, max_slice_rows;
    int64_t
        crew_groups; /* the most that a crew is first planned with; lets a CPU have one unasked */
    uint32_t idle_polls; /* of a crew, in place of those that take its idle limit */
    /* Fills local memory and every buffer with NaN before use, and fails a run that writes
     * beyond its rows. */
    bool guard;
    bool staged;                    /* copy data even where the device could share it */
    nn_matrix_sources matrix_units; /* in place of the device's own */
    bool always_share;              /* a call among the listed devices, even where that is slower */
    /* The one stage and variant to use, for the layer type that has them. If it cannot run,
     * preparing fails with NNINFER_ERROR_PLAN. */
    const nninfer_stage *only_stage;
    int only_variant;
    const nn_value *const *watched; /* further outputs, as for nn_steps_make */
    size_t watched_count;
} nn_overrides;

typedef enum {
    NN_IN_PLACE, /* kernels use the caller's memory */
    NN_MAPPED,   /* small data is copied to host memory that kernels use directly */
    NN_STAGED    /* data passes through pinned memory, while other slices compute */
} nn_transfer;

typedef struct {
    nn_kernel kernel;
    cl_program program;
    cl_mem tables[NN_MAX_TABLES], weights;
    nn_cl_kernel_info facts;
} nn_dispatch;

/* A plan, built for a device. */
typedef struct nn_compiled {
    struct nn_compiled *next;
    int64_t rows;                    /* that it was asked for */
    const struct nn_candidate *only; /* likewise, or NULL for the best */
    nn_plan plan;
    nn_context *context;
    nn_dispatch *dispatches;                     /* one for each region */
    nn_transfer input_transfer, output_transfer; /* both in place, or neither */
    size_t host_rows;                            /* in one slice of host data */
    bool tuned, faults;
} nn_compiled;

static inline nn_transfer nn_port_transfer(const nn_compiled *compiled, size_t port) {
    return port < compiled->plan.request.steps->input_count ? compiled->input_transfer
                                                            : compiled->output_transfer;
}

typedef struct nn_candidate {
    const nn_device *device;
    nn_limits limits;
    nn_matrix_sources units; /* those that passed their probe */
    nn_context context;      /* opened on first use */
    struct nn_shared *shared;
    const nn_packing *packings; /* of the members of a model with open sizes */
} nn_candidate;

/* The members of a model with open sizes each have an engine, which shares its root's candidates,
 * lock and lifetime. Any other engine is its own root. */
typedef struct nn_engine {
    struct nn_engine *root, *next_member;
    atomic_size_t references;
    nn_mutex lock; /* of all below that changes: the arena, candidates and plans */
    nn_arena arena;
    nninfer_model *whole; /* as it was given */
    nninfer_model *model; /* that runs: the same, unless some weights had to be split */
    const char *device, *cache_dir;
    nninfer_strategy strategy;
    nninfer_precision precision;
    nninfer_waiting waiting;
    nn_logger logger;
    cl_command_queue queue; /* the caller's, retained; or NULL */
    bool shares_calls;      /* among the candidates, where otherwise one of them is chosen */
    bool resident;
    struct nn_residence *residence; /* made on first use */
    nn_overrides overrides;
    nn_steps steps;
    nn_candidate *candidates; /* none for the reference */
    size_t candidate_count;
    nn_compiled *plans;
} nn_engine;

nninfer_status nn_engine_create(nninfer_model *model, const nninfer_options *options,
                                const nn_overrides *overrides, nn_engine **result);
void nn_engine_release(nn_engine *engine);

/* The engine for a member of the root's model, made if need be. */
nninfer_status nn_engine_for_member(nn_engine *root, nninfer_model *member, nn_engine **result);

/* Options that make another engine like this one. */
nninfer_options nn_engine_options(const nn_engine *engine);

nn_request nn_engine_request(const nn_engine *engine, const nn_candidate *candidate, int64_t rows);

/* choose.c: the best plan for calls of `rows` rows, built, on `only` or else on any candidate. */
nninfer_status nn_engine_plan(nn_engine *engine, nn_candidate *only, int64_t rows,
                              const nn_listener *listener, const nn_compiled **compiled);

/* compile.c: builds `compiled->plan`, with the lock held or the engine not yet shared. If a built
 * kernel turns out to exceed a limit, it lowers the candidate's limits and fails with
 * NNINFER_ERROR_PLAN. */
nninfer_status nn_compile(nn_engine *engine, nn_candidate *candidate, const nn_listener *listener,
                          nn_compiled *compiled);

/* compile.c: a buffer of the kernel's packed weights, even if it has none. */
nninfer_status nn_send_weights(const nn_context *context, const nn_kernel *kernel, cl_mem *weights);

/* first_launch.c: describes a built kernel and runs one group of it. That it does not launch is an
 * error unless the facts give the reason: too much local memory, or too large a group. */
nninfer_status nn_first_launch(const nn_context *context, const nn_plan *plan,
                               const nn_region *region, const nn_dispatch *dispatch,
                               nn_cl_kernel_info *facts, bool *launches);

/* transfer.c: the size of the input, if the first dispatch is to take it as an argument; else 0. */
size_t nn_inline_words(const nn_plan *plan);

/* transfer.c: decides how host data reaches a built plan. Without this it gets no host memory. */
void nn_choose_transfer(const nn_engine *engine, nn_compiled *compiled);

/* compile.c: opens a candidate's context if need be; releases the weights that none of `kept`
 * uses; releases all its programs and weights. */
nninfer_status nn_candidate_open(const nn_engine *engine, nn_candidate *candidate);
void nn_candidate_trim(nn_candidate *candidate, const nn_compiled *const *kept, size_t count);
void nn_candidate_unload(nn_candidate *candidate);

/* decisions.c: results of tuning, for calls of `rows` rows. `time_ns` is what one slice took, and
 * becomes the loaded plan's cost. */
bool nn_decision_load(nn_engine *engine, const nn_candidate *candidate, int64_t rows,
                      nn_plan *plan);
nninfer_status nn_decision_store(const nn_engine *engine, const nn_candidate *candidate,
                                 int64_t rows, const nn_plan *plan, double time_ns,
                                 nn_cache_path *path);

#endif
