/* Times the regions of a model on a GPU, in plans that vary the planner's stages and groups.
 *
 *     time_regions MODEL PRECISION ROWS chained|dispatched FIRST_TRIAL TRIALS
 *
 * Trial 0 is the planner's own. Several of these may run at once: they take turns to time. */
#include "core/api/inspect.h"
#include "core/base/random.h"
#include "core/runtime/dispatch/stream.h"
#include "tools/fit/subject.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { PROGRAM, MODEL, PRECISION, ROWS, WAY, FIRST_TRIAL, TRIALS, ARGUMENTS };
enum { REPEATS = 5, MAX_STAGES = 32 };

/* ---- Plans: a stage is drawn first, so that one with few variants gets its share ---- */

typedef struct {
    nn_arena *arena;
    nn_region *region;
    double least[MAX_STAGES], weight;
    size_t stage;
    uint64_t seed;
} draw;

static size_t stage_number(const nn_region *region) {
    size_t number = 0;
    size_t last = region->count - 1;
    while (nn_step_stages(&region->steps[last])[number] != region->choices[last].stage)
        number++;
    return number;
}

static bool wins(draw *state, double weight) {
    state->weight += weight;
    return nn_random(&state->seed) * state->weight <= weight;
}

static double note_least(const nn_region_search *search, void *user) {
    double *least = &((draw *)user)->least[stage_number(&search->region)];
    *least = *least > 0 ? fmin(*least, search->region.cost_ns) : search->region.cost_ns;
    return INFINITY;
}

static double maybe_keep(const nn_region_search *search, void *user) {
    draw *state = user;
    if (stage_number(&search->region) == state->stage &&
        wins(state, pow(state->least[state->stage] / search->region.cost_ns, 10)))
        must(nn_region_copy(state->arena, &search->region, state->region));
    return INFINITY;
}

/* Regions that are alike draw alike, and so share their code. */
static void vary(nn_arena *arena, nn_plan *plan, uint64_t trial) {
    nn_region_search search;
    must(nn_region_search_init(&search, arena, &plan->request));
    for (nn_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        draw state = {arena, region, .seed = trial << 32 ^ (uint64_t)region->cost_ns};
        nn_fit_steps(&search, region->first, region->count);
        nn_fit_each(&search, INFINITY, note_least, &state);
        for (size_t i = 0; i < MAX_STAGES; i++)
            if (state.least[i] > 0 && wins(&state, pow(state.least[i], -3)))
                state.stage = i;
        state.weight = 0;
        nn_fit_each(&search, INFINITY, maybe_keep, &state);
    }
    must(nn_plan_complete(arena, plan));
}

/* ---- Times ---- */

static double event_ns(cl_event event) {
    uint64_t start_ns = 0, end_ns = 0;
    must(nn_event_times(event, &start_ns, &end_ns));
    return (double)(end_ns - start_ns);
}

static void time_dispatches(nn_stream *stream, size_t rows, double *ns) {
    must(nn_stream_launch(stream, true, 0, rows));
    must(nn_queue_finish(&stream->queues[1]));
    for (size_t i = 0; i < stream->executable->plan.region_count; i++)
        ns[i] = fmin(ns[i], event_ns(stream->events[i]));
}

/* Of each link up to each of its regions. The other links run too, for what they do to the cache.
 */
static void time_prefixes(nn_stream *stream, size_t rows, double *ns) {
    const nn_chain *chain = &stream->executable->chain;
    const nn_plan *plan = &stream->executable->plan;
    nn_queue *queue = &stream->queues[1];
    for (size_t i = 0; i < plan->region_count; i++) {
        size_t link = chain->link_of[i];
        must(nn_stream_launch(stream, false, 0, rows));
        must(nn_queue_finish(&stream->queues[0]));
        must(nn_bind_range(stream->kernels[link], chain, link ? chain->links[link - 1].end : 0,
                           i + 1, rows));
        must(nn_launch(queue, stream->kernels[link],
                       (size_t)plan->request.limits.target.compute_units, chain->items));
        cl_event event = NULL;
        must(nn_queue_last(queue, &event));
        must(nn_queue_finish(queue));
        ns[i] = fmin(ns[i], event_ns(event));
        nn_event_release(&event);
    }
}

static void print_region(char **words, const nn_plan *plan, const nn_region *region, double ns) {
    const nn_limits *limits = &plan->request.limits;
    printf("%s %s %" PRId64 " %d %d %.0f %" PRId64 " %u %.0f %zu %" PRId64 " %d %d", words[MODEL],
           words[PRECISION], plan->request.rows, plan->request.chained,
           limits->target.compute_units, limits->clock_ghz * 1000, limits->max_local_bytes,
           limits->target.units, ns, region->first, region->tile_rows, region->items,
           region->prologue);
    for (size_t i = 0; i < region->count; i++)
        printf(" %s %d", region->choices[i].stage->name, region->choices[i].variant);
    putchar('\n');
}

/* In a chain, a region's time is what it adds, and so is known only if it has a phase to itself. */
static void print_regions(char **words, const nn_executable *executable, const double *ns) {
    const nn_plan *plan = &executable->plan;
    const size_t *link_of = executable->chain.link_of;
    for (size_t i = 0; i < plan->region_count; i++)
        if (!executable->chain.link_count)
            print_region(words, plan, &plan->regions[i], ns[i]);
        else if (i && link_of[i - 1] == link_of[i] && plan->regions[i].follows)
            print_region(words, plan, &plan->regions[i], ns[i] - ns[i - 1]);
    fflush(stdout);
}

/* Zeros would run faster than real data. Integers may be indices, and are all 1. */
static void fill(const void *port, void *memory, int64_t count) {
    nninfer_type type = ((const nninfer_value *)port)->type;
    uint64_t seed = 1;
    for (int64_t i = 0; i < count; i++)
        nninfer_set_real(type, memory, i, nn_is_real(type) ? 2 * nn_random(&seed) - 1 : 1);
}

/* It also prints a sum of the first output, in which all trials should nearly agree. */
static void time_plan(char **words, nn_device_context *device, const nninfer_graph *graph,
                      const nn_plan *plan, uint64_t trial) {
    const nn_steps *steps = plan->request.steps;
    size_t rows = (size_t)plan->request.rows;
    nn_executable *executable = NULL;
    nn_stream stream = {0};
    must(nn_executable_create(graph, &executable));
    executable->plan = *plan;
    executable->input_transfer = executable->output_transfer = NN_STAGED;
    must(nn_executable_build(executable, device, &(nn_listener){0}));
    must(nn_stream_open(&stream, &executable->arena, executable, NULL, false));
    must(nn_stream_queue(&stream, true, &(nn_queue *){NULL}));
    for (size_t port = 0; port < steps->input_count; port++) {
        fill(&steps->ports[port]->base, stream.hosts[port].memory,
             (int64_t)rows * steps->ports[port]->base.count);
        must(nn_buffer_write(stream.queues, stream.buffers[port], 0, rows * plan->row_bytes[port],
                             stream.hosts[port].memory));
    }
    double *ns = must_have(NN_NEW(&executable->arena, double, plan->region_count)), sum = 0;
    for (size_t i = 0; i < plan->region_count; i++)
        ns[i] = INFINITY;
    int turn = open(words[PROGRAM], O_RDONLY);
    flock(turn, LOCK_EX);
    size_t port = steps->input_count;
    must(nn_stream_launch(&stream, false, 0, rows));
    must(nn_buffer_read(stream.queues, stream.buffers[port], 0, rows * plan->row_bytes[port],
                        stream.hosts[port].memory));
    must(nn_queue_finish(stream.queues));
    for (int i = 0; i < REPEATS; i++)
        (executable->chain.link_count ? time_prefixes : time_dispatches)(&stream, rows, ns);
    print_regions(words, executable, ns);
    close(turn);
    for (int64_t i = 0; i < (int64_t)rows * steps->ports[port]->base.count; i++)
        sum += fabs(nninfer_get_real(steps->ports[port]->base.type, stream.hosts[port].memory, i)) *
               (double)(i % 7);
    fprintf(stderr, "%s %s %zu trial %" PRIu64 ": %.5g\n", words[MODEL], words[PRECISION], rows,
            trial, sum);
    nn_stream_close(&stream);
    nn_executable_free(executable);
}

int main(int argc, char **argv) {
    if (argc != ARGUMENTS) {
        fputs("usage: time_regions MODEL PRECISION ROWS chained|dispatched FIRST_TRIAL TRIALS\n",
              stderr);
        return 2;
    }
    nninfer_options options = {
        .size = sizeof options, .device = "gpu", .precision = precision_named(argv[PRECISION])};
    nninfer_session *session = NULL;
    must(nninfer_open_model(load_subject(argv[MODEL], options.precision), &options, &session));
    nn_session_view view = nn_session_inspect(session);
    if (!view.specialization) {
        fputs("the model has open sizes\n", stderr);
        return 1;
    }
    nn_request request = nn_specialization_request(view.specialization, view.devices->at,
                                                   strtol(argv[ROWS], NULL, 10));
    request.chained = !strcmp(argv[WAY], "chained");
    uint64_t first = strtoul(argv[FIRST_TRIAL], NULL, 10);
    nn_arena arena = {0};
    nn_plan plan;
    must(nn_plan_cut_as_asked(&arena, &request, &plan));
    nn_region *chosen = plan.regions;
    for (uint64_t trial = first; trial < first + strtoul(argv[TRIALS], NULL, 10); trial++) {
        plan.regions = must_have(nn_arena_copy(&arena, chosen, plan.region_count, sizeof *chosen));
        if (trial)
            vary(&arena, &plan, trial);
        time_plan(argv, view.devices->at, &view.specialization->model->graph, &plan, trial);
    }
    nn_arena_free(&arena);
    nninfer_close(session);
    return 0;
}
