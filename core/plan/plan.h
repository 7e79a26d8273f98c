/* The planner: cuts a model's steps into regions, each of which becomes one dispatch. */
#ifndef NN_PLAN_PLAN_H
#define NN_PLAN_PLAN_H

#include "core/plan/limits.h"
#include "core/plan/packings.h"
#include "core/plan/persistent_layout.h"
#include "core/plan/steps.h"

typedef struct {
    const nn_steps *steps;
    nn_limits limits;
    int64_t rows;
    nninfer_strategy strategy;
    bool persistent; /* regions receive their inputs into local memory: see persistent.h */
    bool chained;    /* they are fitted to a GPU's chain. The planner decides, and sets this */
    const nn_packing *packings; /* that its stages must keep to, or NULL */
    /* For tests: the one stage and variant to use, for the layer type that has them. */
    const nninfer_stage *only_stage;
    int only_variant;
    bool always_chain;
} nn_request;

/* This much of a work-item's values is safe on any stack. */
enum { NN_MAX_PRIVATE_BYTES = 16 << 10 };

typedef enum { NN_FUSED, NN_LAYERED, NN_MIXED } nn_plan_kind;

typedef struct {
    nn_request request; /* `rows` is that of one slice */
    nn_region *regions;
    size_t region_count;
    double cost_ns; /* of one slice, dispatches included */
    nn_plan_kind kind;
    /* Buffers are numbered: the ports, then those that values between regions share. */
    size_t *buffer_of; /* by value id */
    size_t *row_bytes; /* by buffer */
    size_t buffer_count;
    const nn_persistent_layout *persistent; /* if the regions are one kernel, with no buffers */
} nn_plan;

static inline size_t nn_kernel_count(const nn_plan *plan) {
    return plan->persistent ? 1 : plan->region_count;
}

/* Whether a region's inputs are brought to the chip before its first stage. */
static inline bool nn_receives_inputs(const nn_request *request) {
    return request->persistent || request->limits.target.emitted;
}

/* A CPU's regions need no fitting to be a chain. */
static inline bool nn_request_chains(const nn_request *request) {
    return request->limits.chain_ns > 0 && !request->persistent &&
           (request->chained || !request->limits.target.cooperative);
}

static inline bool nn_plan_chains(const nn_plan *plan) {
    return nn_request_chains(&plan->request) &&
           (plan->region_count > 1 || plan->request.limits.rationed);
}

/* buffers.c: whether a region that starts at this step can share the dispatch of the one before it.
 */
bool nn_may_chain(const nn_request *request, size_t first);

/* buffers.c: in a GPU's chain, regions that read nothing of each other's run side by side, as one
 * phase. Whether these steps must follow the phase that starts at step `phase`; and what starting
 * them then costs. */
bool nn_must_follow(const nn_request *request, size_t phase, size_t first, size_t end);
double nn_start_ns(const nn_request *request, size_t first, bool follows, double region_ns);

/* The region after which a layer's result exists. */
size_t nn_layer_region(const nn_plan *plan, const nn_layer *layer);

const char *nn_plan_kind_name(nn_plan_kind kind);

/* The cheapest plan. Everything that it points to is in `arena` or in the request's steps. */
nninfer_status nn_plan_make(nn_arena *arena, const nn_request *request, nn_plan *plan);

/* The same for all the request's rows at once, however long they take and however much memory. */
nninfer_status nn_plan_cut(nn_arena *arena, const nn_request *request, nn_plan *plan);

/* The same, as a GPU's chain only if the request is `chained`. */
nninfer_status nn_plan_cut_as_asked(nn_arena *arena, const nn_request *request, nn_plan *plan);

/* Whether the strategy and the layers' pins let steps `first` up to `end` be a region. */
bool nn_may_be_region(const nn_request *request, size_t first, size_t end);

/* fit.c: whether some stage of a node can have its constants in one buffer. */
bool nn_weights_fit(const nn_limits *limits, const nninfer_node *node);

/* buffers.c: completes a plan that has its request and regions. */
nninfer_status nn_plan_complete(nn_arena *arena, nn_plan *plan);

/* buffers.c: the bytes of one row in buffers `from` up to, but not including, `to`. */
size_t nn_plan_row_bytes(const nn_plan *plan, size_t from, size_t to);

/* buffers.c: those of the ports that are not states, which a call brings and takes. */
size_t nn_plan_visible_bytes_before(const nn_plan *plan, size_t end);
static inline size_t nn_plan_visible_bytes(const nn_plan *plan) {
    return nn_plan_visible_bytes_before(plan, plan->request.steps->port_count);
}

/* cost.c: the time for `rows` rows from host memory to host memory. */
double nn_plan_call_ns(const nn_plan *plan, int64_t rows);

static inline size_t nn_region_groups(const nn_region *region, size_t rows) {
    int64_t groups = nninfer_ceil_div((int64_t)rows, region->tile_rows) * region->parts;
    return (size_t)(region->max_groups ? nninfer_min(groups, region->max_groups) : groups);
}

#endif
