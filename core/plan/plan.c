/* Where to cut: the cheapest sequence of regions, by dynamic programming over the steps. */
#include "core/plan/plan.h"

#include "core/base/error.h"
#include "core/plan/cheapest.h"

#include <math.h>

/* Longer chains save little, and the search must stay linear in the number of layers. */
enum { MAX_CHAIN = 24 };

const char *nn_plan_kind_name(nn_plan_kind kind) {
    static const char *const names[] = {"fused", "layered", "mixed"};
    return names[kind];
}

size_t nn_layer_region(const nn_plan *plan, const nn_layer *layer) {
    size_t step = nn_steps_finishing(plan->request.steps, &layer->last->base);
    size_t low = 0, high = plan->region_count - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (plan->regions[middle].first <= step)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static bool pinned_together(const nn_request *request, size_t step) {
    const nn_step *steps = request->steps->steps;
    if (step == 0 || step == request->steps->count || nn_step_ends_region(&steps[step - 1]))
        return false;
    return request->strategy ? request->strategy == NNINFER_STRATEGY_FUSED
                             : steps[step - 1].strategy == NNINFER_STRATEGY_FUSED &&
                                   steps[step].strategy == NNINFER_STRATEGY_FUSED;
}

static bool kept_apart(const nn_request *request, size_t first, size_t end) {
    const nn_step *steps = request->steps->steps;
    bool layered = request->strategy == NNINFER_STRATEGY_LAYERED;
    for (size_t i = first; i + 1 < end && (request->steps->reads_back || request->steps->loops);
         i++)
        if (nn_step_ends_region(&steps[i]))
            return true;
    for (size_t i = first; i < end && !request->strategy; i++)
        layered |= steps[i].strategy == NNINFER_STRATEGY_LAYERED;
    for (size_t i = first; i < end && layered; i++)
        if (steps[i].layer != steps[first].layer)
            return true;
    return false;
}

bool nn_may_be_region(const nn_request *request, size_t first, size_t end) {
    return !pinned_together(request, first) && !pinned_together(request, end) &&
           !kept_apart(request, first, end);
}

/* The best way to run the steps before some step: its cost, and where its last region and its last
 * phase start. */
typedef struct {
    double cost_ns;
    size_t start, phase, regions;
} route;

static void try_region(nn_cheapest *memo, route *routes, size_t first, size_t end) {
    const nn_request *request = memo->search.request;
    if (!nn_may_be_region(request, first, end))
        return;
    bool follows = nn_must_follow(request, routes[first].phase, first, end);
    double before = routes[first].cost_ns, least = nn_start_ns(request, first, follows, INFINITY);
    double own = nn_cheapest_ns(memo, first, end - first, routes[end].cost_ns - before - least);
    double cost = before + nn_start_ns(request, first, follows, own) + own;
    if (cost < routes[end].cost_ns)
        routes[end] =
            (route){cost, first, follows ? first : routes[first].phase, routes[first].regions + 1};
}

static nninfer_status find_routes(nn_cheapest *memo, route *routes) {
    const nn_request *request = memo->search.request;
    size_t count = request->steps->count, cut = 0;
    for (size_t end = 1; end <= count; end++) {
        routes[end].cost_ns = INFINITY;
        if (pinned_together(request, end))
            continue;
        try_region(memo, routes, cut, end);
        if (routes[end].regions == 0)
            return NN_FAIL(NNINFER_ERROR_PLAN, "steps %zu to %zu of %zu cannot be one dispatch: %s",
                           cut + 1, end, count, memo->search.refusal);
        for (size_t first = cut; first-- > 0 && end - first <= MAX_CHAIN;)
            try_region(memo, routes, first, end);
        cut = end;
    }
    if (count > MAX_CHAIN && count <= 4 * (size_t)MAX_CHAIN)
        try_region(memo, routes, 0, count);
    return NNINFER_OK;
}

static nninfer_status cut_regions(nn_arena *arena, nn_arena *work, nn_plan *plan) {
    size_t count = plan->request.steps->count;
    const char *refusal = nn_steps_need_host(plan->request.steps);
    if (refusal && plan->request.strategy == NNINFER_STRATEGY_FUSED)
        return NN_FAIL(NNINFER_ERROR_PLAN, "the model cannot be one dispatch: %s", refusal);
    nn_cheapest memo;
    NN_TRY(nn_cheapest_init(&memo, work, &plan->request));
    route *routes = NN_NEW(work, route, count + 1);
    if (!routes)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(find_routes(&memo, routes));
    plan->region_count = routes[count].regions;
    plan->regions = NN_NEW(arena, nn_region, plan->region_count);
    if (!plan->regions)
        return NNINFER_ERROR_MEMORY;
    for (size_t end = count; end > 0; end = routes[end].start)
        NN_TRY(nn_cheapest_region(&memo, routes[end].start, end - routes[end].start, arena,
                                  &plan->regions[routes[end].regions - 1]));
    return nn_plan_complete(arena, plan);
}

nninfer_status nn_plan_cut_as_asked(nn_arena *arena, const nn_request *request, nn_plan *plan) {
    nn_arena work = {0};
    *plan = (nn_plan){.request = *request};
    nninfer_status status = cut_regions(arena, &work, plan);
    nn_arena_free(&work);
    return status;
}

nninfer_status nn_plan_cut(nn_arena *arena, const nn_request *request, nn_plan *plan) {
    nn_request asked = *request;
    asked.chained = false;
    NN_TRY(nn_plan_cut_as_asked(arena, &asked, plan));
    asked.chained = true;
    if (!asked.limits.target.cooperative || !nn_request_chains(&asked) || asked.strategy ||
        (plan->region_count == 1 && !asked.always_chain))
        return NNINFER_OK;
    nn_plan chain;
    nninfer_status status = nn_plan_cut_as_asked(arena, &asked, &chain);
    if (status == NNINFER_OK && chain.region_count > 1 &&
        (chain.cost_ns < plan->cost_ns || asked.always_chain))
        *plan = chain;
    return status == NNINFER_ERROR_PLAN ? NNINFER_OK : status;
}
