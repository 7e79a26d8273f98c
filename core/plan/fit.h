/* Fitting a run of steps into one kernel: its stages, its local memory and its cost. */
#ifndef NN_PLAN_FIT_H
#define NN_PLAN_FIT_H

#include "core/plan/cost.h"
#include "core/plan/plan.h"

typedef struct {
    int64_t tile_rows;
    int items;
} nn_geometry;

enum { NN_MAX_GEOMETRIES = 64 };

/* A piece of local memory, and the half-steps in which it is live. */
typedef struct {
    int64_t bytes, *offset;
    size_t from, to;
} nn_block;

/* Working memory for trying regions, one at a time. */
typedef struct {
    const nn_request *request;
    nninfer_target target; /* as stages see it */
    nn_geometry geometries[NN_MAX_GEOMETRIES];
    size_t geometry_count;
    nn_geometry only;               /* if it has items, the one that nn_fit_each tries */
    nn_region region;               /* the one being tried */
    nn_work work;                   /* what it does, if it fits and not `only_costs` */
    const char *refusal;            /* why it does not fit */
    nninfer_tile *tiles;            /* by step, but for their geometry */
    size_t *operand_of;             /* by value id */
    size_t *first_read, *last_read; /* by operand */
    nn_block *blocks;
    size_t block_count;
    bool only_costs; /* the region's offsets and local bytes are not wanted */
    struct nn_best_variant *best_variants;
} nn_region_search;

nninfer_status nn_region_search_init(nn_region_search *search, nn_arena *arena,
                                     const nn_request *request);

/* Whether the strategy lets the region that starts with this step be split into parts. */
static inline bool nn_may_split(const nn_request *request, const nn_step *step) {
    return (request->strategy ? request->strategy : step->strategy) != NNINFER_STRATEGY_FUSED;
}

/* Starts on a run of steps. False if no geometry could fit it. */
bool nn_fit_steps(nn_region_search *search, size_t first, size_t count);

/* The same for the steps of a region, with its prologue if it has one, and its choices. */
bool nn_fit_like(nn_region_search *search, const nn_region *region);

/* Asks one step's chosen stage for its plan, which for a prologue follows from the next one's.
 * Returns NULL, or why it cannot run so. */
const char *nn_fit_stage(const nn_region_search *search, const nn_step *step, nn_geometry geometry,
                         nn_choice *choice);

/* Plans the region with the stages and variants in its `choices`. False if it does not fit. */
bool nn_fit_choices(nn_region_search *search, nn_geometry geometry);

/* Called with the search's region for each way that fits. It returns the cost to beat from now on.
 */
typedef double (*nn_fit_visitor)(const nn_region_search *search, void *user);

/* Tries each geometry: for one step with each variant, for several with each one's best, and for a
 * prologue with each variant of the step after it. */
void nn_fit_each(nn_region_search *search, double cost_to_beat, nn_fit_visitor visit, void *user);

/* Steps through a step's variants of every stage that suits the target. Start from a zeroed choice.
 */
bool nn_next_variant(const nninfer_target *target, const nn_step *step, nn_choice *choice);

nninfer_status nn_region_copy(nn_arena *arena, const nn_region *region, nn_region *copy);

/* layout.c: finds the region's operands, their blocks of local memory, and then the blocks'
 * offsets. Listing gives the bytes that the blocks would take if none shared. */
void nn_find_operands(nn_region_search *search);
/* After that, makes the first of two steps a prologue. False if their values do not allow it. */
bool nn_fit_prologue(nn_region_search *search);
int64_t nn_list_blocks(nn_region_search *search);
void nn_lay_out(nn_region_search *search);
bool nn_stored_half(const nn_request *request, const nninfer_value *value);
int64_t nn_chip_bytes(const nn_request *request, const nninfer_value *value, int64_t tile_rows);

#endif
