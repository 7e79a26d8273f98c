/* The cheapest way to run some steps as one region. A step has thousands of variants and networks
 * repeat their layers, so what suits a short region is remembered for those like it. */
#ifndef NN_PLAN_CHEAPEST_H
#define NN_PLAN_CHEAPEST_H

#include "core/plan/fit.h"

typedef struct {
    nn_region_search search;
    struct nn_remembered *remembered;
} nn_cheapest;

nninfer_status nn_cheapest_init(nn_cheapest *memo, nn_arena *arena, const nn_request *request);

/* Infinite if they do not fit, and may be so if they cannot beat the cost. */
double nn_cheapest_ns(nn_cheapest *memo, size_t first, size_t count, double cost_to_beat);

/* Lays out the region of which nn_cheapest_ns gave a finite cost. */
nninfer_status nn_cheapest_region(nn_cheapest *memo, size_t first, size_t count, nn_arena *arena,
                                  nn_region *region);

#endif
