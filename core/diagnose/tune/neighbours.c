#include "core/diagnose/tune/neighbours.h"

#include "core/base/error.h"
#include "core/plan/fit.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

/* The cost model is rough, but not so rough that a plan this much dearer could win. */
static const double HOPELESS = 2.5;

static uint64_t mix(uint64_t hash, const void *data, size_t size) {
    return XXH3_64bits_withSeed(data, size, hash);
}

static uint64_t region_hash(const nn_region *region) {
    const int64_t shape[] = {(int64_t)region->first, region->tile_rows, region->items,
                             region->parts, region->prologue};
    uint64_t hash = mix(0, shape, sizeof shape);
    for (const nn_choice *choice = region->choices; choice < region->choices + region->count;
         choice++)
        hash = mix(mix(hash, choice->stage->name, strlen(choice->stage->name)), choice->plan.knobs,
                   sizeof choice->plan.knobs);
    return hash;
}

/* A sum, so that a change to some regions needs only their own hashes. */
static uint64_t regions_hash(const nn_region *regions, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash += region_hash(&regions[i]);
    return hash;
}

static bool remembers(const nn_history *history, uint64_t hash) {
    for (size_t i = 0; i < history->count; i++)
        if (history->hashes[i] == hash)
            return true;
    return false;
}

nninfer_status nn_history_add(nn_history *history, const nn_plan *plan, bool *is_new) {
    uint64_t hash = regions_hash(plan->regions, plan->region_count);
    *is_new = !remembers(history, hash);
    uint64_t *hashes = nn_arena_grow(&history->arena, history->hashes, history->count, sizeof hash);
    if (!hashes)
        return NNINFER_ERROR_MEMORY;
    hashes[history->count++] = hash;
    history->hashes = hashes;
    return NNINFER_OK;
}

/* A search for regions to stand in for `replaced` of the best plan's, from `first` on. */
typedef struct {
    nn_history *history;
    const nn_plan *best;
    nn_region_search search;
    nn_arena work;
    size_t first, replaced;
    nn_region found[2];
    size_t found_count;
    double limit_ns; /* of the next one */
    nninfer_status status;
} neighbourhood;

static double consider(const nn_region_search *search, void *user) {
    neighbourhood *s = user;
    const nn_plan *best = s->best;
    uint64_t hash = regions_hash(best->regions, best->region_count) -
                    regions_hash(best->regions + s->first, s->replaced) +
                    regions_hash(s->found, s->found_count) + region_hash(&search->region);
    if (search->region.cost_ns < s->limit_ns && !remembers(s->history, hash) && !s->status) {
        s->status = nn_region_copy(&s->work, &search->region, &s->found[s->found_count]);
        s->limit_ns = search->region.cost_ns;
    }
    return s->limit_ns;
}

static bool keep_found(neighbourhood *s) {
    if (!s->found[s->found_count].choices)
        return false;
    s->found_count++;
    return true;
}

static void reset_limit(neighbourhood *s) {
    s->limit_ns = s->best->request.limits.next_dispatch_ns;
    for (size_t i = 0; i < s->replaced; i++)
        s->limit_ns += HOPELESS * s->best->regions[s->first + i].cost_ns;
}

static bool find_region(neighbourhood *s, size_t first, size_t end) {
    reset_limit(s);
    if (nn_may_be_region(&s->best->request, first, end) &&
        nn_fit_steps(&s->search, first, end - first))
        nn_fit_each(&s->search, s->limit_ns, consider, s);
    return keep_found(s);
}

static bool vary_stage(neighbourhood *s, const nn_region *region, size_t index) {
    nn_choice *choices = s->search.region.choices;
    reset_limit(s);
    nn_fit_like(&s->search, region);
    for (choices[index] = (nn_choice){0};
         nn_next_variant(&s->best->request.limits.target, &region->steps[index], &choices[index]);)
        if (nn_fit_choices(&s->search, (nn_geometry){region->tile_rows, region->items}))
            consider(&s->search, s);
    return keep_found(s);
}

/* Each step has two turns: one for its stage, and one for the cut after it. */
static bool find_change(neighbourhood *s, size_t turn) {
    size_t step = turn / 2;
    while (step >= s->best->regions[s->first].first + s->best->regions[s->first].count)
        s->first++;
    const nn_region *region = &s->best->regions[s->first];
    size_t end = region->first + region->count;
    s->replaced = 1;
    if (turn % 2 == 0)
        return region->count > 1 ? vary_stage(s, region, step - region->first)
                                 : find_region(s, step, end);
    if (step + 1 < end)
        return find_region(s, region->first, step + 1) && find_region(s, step + 1, end);
    if (s->first + 1 == s->best->region_count)
        return false;
    s->replaced = 2;
    return find_region(s, region->first, end + region[1].count);
}

/* And each region has one, for its geometry. */
size_t nn_neighbour_turns(const nn_plan *best) {
    return best->region_count + 2 * best->request.steps->count;
}

static nninfer_status splice(const neighbourhood *s, nn_plan *plan) {
    const nn_plan *best = s->best;
    nn_arena *arena = &s->history->arena;
    *plan = (nn_plan){.request = best->request,
                      .region_count = best->region_count - s->replaced + s->found_count};
    plan->regions = NN_NEW(arena, nn_region, plan->region_count);
    if (!plan->regions)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < plan->region_count; i++)
        if (i < s->first)
            plan->regions[i] = best->regions[i];
        else if (i < s->first + s->found_count)
            NN_TRY(nn_region_copy(arena, &s->found[i - s->first], &plan->regions[i]));
        else
            plan->regions[i] = best->regions[i - s->found_count + s->replaced];
    return nn_plan_complete(arena, plan);
}

nninfer_status nn_next_neighbour(nn_history *history, const nn_plan *best, size_t turn,
                                 nn_plan *plan, bool *found) {
    neighbourhood s = {.history = history, .best = best};
    turn %= nn_neighbour_turns(best);
    *found = false;
    s.status = nn_region_search_init(&s.search, &s.work, &best->request);
    if (s.status == NNINFER_OK && turn < best->region_count) {
        const nn_region *region = &best->regions[turn];
        s.first = turn;
        s.replaced = 1;
        *found = find_region(&s, region->first, region->first + region->count);
    } else if (s.status == NNINFER_OK) {
        *found = find_change(&s, turn - best->region_count);
    }
    if (*found && s.status == NNINFER_OK)
        s.status = splice(&s, plan);
    nn_arena_free(&s.work);
    return s.status;
}
