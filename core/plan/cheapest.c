#include "core/plan/cheapest.h"

#include "core/base/error.h"

#include <math.h>

/* Longer regions take each step's best variant, which the search itself remembers. */
enum { SHORT = 2, LOOK_BACK = 64 };

typedef struct nn_remembered {
    double cost_ns;
    nn_geometry geometry;
    bool prologue;
    const nninfer_stage *stages[SHORT]; /* NULL unless a way is known */
    int variants[SHORT];
    double all_ns; /* the sum over every way with that geometry */
} remembered;

nninfer_status nn_cheapest_init(nn_cheapest *memo, nn_arena *arena, const nn_request *request) {
    memo->remembered = NN_NEW(arena, remembered, SHORT * request->steps->count);
    return memo->remembered ? nn_region_search_init(&memo->search, arena, request)
                            : NNINFER_ERROR_MEMORY;
}

static remembered *entry_for(const nn_cheapest *memo, size_t first, size_t count) {
    return &memo->remembered[SHORT * first + count - 1];
}

static double remember(const nn_region_search *search, void *user) {
    const nn_region *region = &search->region;
    remembered *best = user;
    *best = (remembered){region->cost_ns, {region->tile_rows, region->items}, region->prologue};
    for (size_t i = 0; i < region->count && i < SHORT; i++) {
        best->stages[i] = region->choices[i].stage;
        best->variants[i] = region->choices[i].variant;
    }
    return region->cost_ns;
}

static bool fit_as(nn_region_search *search, size_t first, size_t count, const remembered *way) {
    nn_choice choices[SHORT];
    for (size_t i = 0; i < count; i++)
        choices[i] = (nn_choice){way->stages[i], way->variants[i]};
    nn_region like = {
        .choices = choices, .first = first, .count = count, .prologue = way->prologue};
    return nn_fit_like(search, &like) && nn_fit_choices(search, way->geometry);
}

static bool look_alike(const nn_step *a, const nn_step *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (nn_step_node(&a[i], 0)->type != nn_step_node(&b[i], 0)->type ||
            a[i].map_count != b[i].map_count || a[i].strategy != b[i].strategy ||
            !nninfer_shape_equal(&nn_step_result(&a[i], 0)->base.shape,
                                 &nn_step_result(&b[i], 0)->base.shape))
            return false;
    return true;
}

static double add_cost(const nn_region_search *search, void *sum) {
    *(double *)sum += search->region.cost_ns;
    return INFINITY;
}

static double sum_of_costs(nn_region_search *search, size_t first, size_t count,
                           nn_geometry geometry) {
    double sum = 0;
    search->only = geometry;
    if (nn_fit_steps(search, first, count))
        nn_fit_each(search, INFINITY, add_cost, &sum);
    search->only = (nn_geometry){0};
    return sum;
}

/* A stage's plan may depend on anything in the graph, such as a ReLU before it. So steps are like
 * others only if every way to run them, in the best geometry of those, costs the same. */
static const remembered *find_like(nn_cheapest *memo, size_t first, size_t count) {
    enum { MOST_TRIES = 4 };
    const nn_step *steps = memo->search.request->steps->steps;
    for (size_t other = first, tries = 0;
         other-- > 0 && first - other <= LOOK_BACK && tries < MOST_TRIES;) {
        const remembered *way = entry_for(memo, other, count);
        if (!way->stages[0] || !look_alike(steps + first, steps + other, count))
            continue;
        tries++;
        if (sum_of_costs(&memo->search, first, count, way->geometry) == way->all_ns)
            return way;
    }
    return NULL;
}

double nn_cheapest_ns(nn_cheapest *memo, size_t first, size_t count, double cost_to_beat) {
    nn_region_search *search = &memo->search;
    search->only_costs = true;
    const remembered *like = count <= SHORT ? find_like(memo, first, count) : NULL;
    remembered best = like ? *like : (remembered){INFINITY};
    if (!like && nn_fit_steps(search, first, count))
        nn_fit_each(search, count <= SHORT ? INFINITY : cost_to_beat, remember, &best);
    if (count > SHORT)
        return best.cost_ns;
    if (!like && best.stages[0])
        best.all_ns = sum_of_costs(search, first, count, best.geometry);
    *entry_for(memo, first, count) = best;
    return best.cost_ns;
}

typedef struct {
    nn_arena work;
    nn_region region;
    nninfer_status status;
} keeper;

static double keep_region(const nn_region_search *search, void *user) {
    keeper *keep = user;
    keep->status = nn_region_copy(&keep->work, &search->region, &keep->region);
    return keep->status ? 0 : search->region.cost_ns;
}

nninfer_status nn_cheapest_region(nn_cheapest *memo, size_t first, size_t count, nn_arena *arena,
                                  nn_region *region) {
    nn_region_search *search = &memo->search;
    search->only_costs = false;
    if (count <= SHORT && fit_as(search, first, count, entry_for(memo, first, count)))
        return nn_region_copy(arena, &search->region, region);
    keeper keep = {0};
    nn_fit_steps(search, first, count);
    nn_fit_each(search, INFINITY, keep_region, &keep);
    nninfer_status status = keep.status ? keep.status : nn_region_copy(arena, &keep.region, region);
    nn_arena_free(&keep.work);
    return status;
}
