/* How many rows a plan takes at once. */
#include "core/base/error.h"
#include "core/plan/fit.h"

#include <math.h>

static const int64_t MAX_SLICE_BYTES = (int64_t)1 << 30, MAX_SLICE_ROWS = (int64_t)1 << 22;
/* A slice keeps the cuts and stages of the whole call unless a row then costs this much more. */
static const double MAX_SLICE_LOSS = 1.03;

static int64_t affordable_rows(const nn_plan *plan) {
    const nn_limits *limits = &plan->request.limits;
    int64_t budget = nninfer_min(MAX_SLICE_BYTES, limits->global_bytes / 4);
    int64_t rows = budget / nninfer_max((int64_t)nn_plan_row_bytes(plan, 0, plan->buffer_count), 1);
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->row_bytes[i])
            rows = nninfer_min(rows, limits->max_buffer_bytes / (int64_t)plan->row_bytes[i]);
    /* An executor bounds a loop by its iterations, which would be no fewer with fewer rows. */
    double ns = 0;
    for (size_t i = 0; i < plan->region_count; i++)
        ns += plan->regions[i].cost_ns + limits->next_dispatch_ns;
    if (ns > limits->max_slice_ns)
        rows = nninfer_min(rows, (int64_t)((double)plan->request.rows * limits->max_slice_ns / ns));
    return nninfer_max(rows, 1);
}

/* Fits the region's steps and stages to the rows of the search, in the geometry that suits them
 * best. */
static bool refit_region(nn_region_search *search, const nn_region *region) {
    if (!nn_fit_like(search, region))
        return false;
    const nn_geometry *best = NULL;
    double best_ns = INFINITY;
    for (size_t i = 0; i < search->geometry_count; i++)
        if (nn_fit_choices(search, search->geometries[i]) && search->region.cost_ns < best_ns) {
            best = &search->geometries[i];
            best_ns = search->region.cost_ns;
        }
    return best && nn_fit_choices(search, *best);
}

/* Leaves the cost infinite if a region does not fit. */
static nninfer_status refit(nn_arena *arena, nn_arena *work, const nn_request *request,
                            nn_plan *plan) {
    nn_region_search search;
    NN_TRY(nn_region_search_init(&search, work, request));
    plan->request = *request;
    plan->cost_ns = INFINITY;
    for (size_t i = 0; i < plan->region_count; i++) {
        if (!refit_region(&search, &plan->regions[i]))
            return NNINFER_OK;
        NN_TRY(nn_region_copy(arena, &search.region, &plan->regions[i]));
    }
    return nn_plan_complete(arena, plan);
}

static nninfer_status shrink(nn_arena *arena, int64_t rows, nn_plan *plan) {
    nn_request slice = plan->request;
    double share_ns = plan->cost_ns * (double)rows / (double)slice.rows;
    slice.rows = rows;
    nn_arena work = {0};
    nninfer_status status = refit(arena, &work, &slice, plan);
    nn_arena_free(&work);
    NN_TRY(status);
    return plan->cost_ns <= MAX_SLICE_LOSS * share_ns ? NNINFER_OK
                                                      : nn_plan_cut(arena, &slice, plan);
}

nninfer_status nn_plan_make(nn_arena *arena, const nn_request *request, nn_plan *plan) {
    nn_request whole = *request;
    int64_t rows = whole.rows =
        nninfer_min(request->rows, request->steps->has_conditions ? 1 : MAX_SLICE_ROWS);
    NN_TRY(nn_plan_cut(arena, &whole, plan));
    while (rows > affordable_rows(plan)) {
        /* Equal slices, so that the last is not a sliver. */
        rows = nninfer_ceil_div(rows, nninfer_ceil_div(rows, affordable_rows(plan)));
        NN_TRY(shrink(arena, rows, plan));
    }
    return NNINFER_OK;
}
