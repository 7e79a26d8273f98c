/* Fits the stages' cost_factors to the lines of time_regions, on standard input. It needs the
 * models, but no GPU.
 *
 *     fit_costs [--table] [HELD_OUT_MODEL...]
 *
 * It prints what each stage's factors should be multiplied by. Models whose paths contain one of
 * the arguments are left out of the fit, and judge it. With --table it prints every sample instead.
 */
#include "core/base/median.h"
#include "core/model/model.h"
#include "tools/fit/subject.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FACTORS = 4, MAX_STAGES = 64, MAX_LINE = 4096 };

typedef struct {
    nn_request request;
    const char *path;
    size_t first;
    nn_geometry geometry;
    nn_work work;
    nninfer_stage_plan plan;
    size_t stage, problem; /* samples of one problem are other ways to run the same step */
    double ns;
    bool held_out;
    bool fused; /* the factors are not for it, and it only judges the rest of the cost model */
} sample;

static struct {
    const nninfer_stage *stage;
    double factors[FACTORS];
} stages[MAX_STAGES];
static sample *samples;
static size_t sample_count, stage_count;

/* What an empty kernel's event measures. */
static double dispatch_ns = 3000;

/* ---- Reading ---- */

static char *next_word(char **rest) {
    char *word = strtok_r(NULL, " \n", rest);
    must(word ? NNINFER_OK : nninfer_fail(NNINFER_ERROR_INPUT, "a line is cut short"));
    return word;
}

static int64_t next_number(char **rest) { return strtoll(next_word(rest), NULL, 10); }

static const nn_steps *steps_of(nn_arena *arena, const char *path, nninfer_precision precision) {
    typedef struct known {
        struct known *next;
        const char *path;
        bool half;
        nn_steps steps;
    } known;
    static known *list;
    bool half = precision == NNINFER_PRECISION_F16;
    for (known *each = list; each; each = each->next)
        if (!strcmp(each->path, path) && each->half == half)
            return &each->steps;
    known *made = must_have(NN_NEW(arena, known, 1));
    *made = (known){list, must_have(nn_arena_string(arena, path)), half};
    must(nn_steps_make(arena, &load_subject(path, precision)->graph, NULL, 0, &made->steps));
    return &(list = made)->steps;
}

static nn_request read_request(nn_arena *arena, const char *path, char **rest) {
    nninfer_precision precision = precision_named(next_word(rest));
    nn_request request = {.steps = steps_of(arena, path, precision)};
    request.rows = next_number(rest);
    request.chained = next_number(rest);
    nninfer_device_info device = {.platform = "NVIDIA CUDA",
                                  .kind = NNINFER_DEVICE_GPU,
                                  .max_group_size = 1024,
                                  .local_bytes = 48 << 10,
                                  .max_buffer_bytes = INT64_MAX};
    device.compute_units = (size_t)next_number(rest);
    device.clock_mhz = (size_t)next_number(rest);
    request.limits = nn_limits_of(&device, true);
    request.limits.max_local_bytes = next_number(rest);
    request.limits.target.units = (unsigned)next_number(rest);
    request.limits.target.precision = precision;
    return request;
}

static size_t stage_number(const nninfer_stage *stage) {
    size_t at = 0;
    while (at < stage_count && stages[at].stage != stage)
        at++;
    if (at == stage_count) {
        stages[stage_count++].stage = stage;
        for (size_t i = 0; i < FACTORS; i++)
            stages[at].factors[i] = 1;
    }
    return at;
}

/* False if the region has a stage that is gone. */
static bool read_choices(const nn_steps *steps, size_t first, char **rest, nn_choice *choices,
                         size_t *count) {
    for (const char *name = NULL; (name = strtok_r(NULL, " \n", rest)); ++*count) {
        if (first + *count >= steps->count)
            return false;
        const nninfer_stage *const *stage = nn_step_stages(&steps->steps[first + *count]);
        while (*stage && strcmp((*stage)->name, name) != 0)
            stage++;
        choices[*count] = (nn_choice){*stage, (int)next_number(rest)};
        if (!*stage)
            return false;
    }
    return *count > 0;
}

/* False for a region that today's planner refuses. */
static bool read_sample(nn_arena *arena, const char *path, char **rest, sample *read) {
    *read = (sample){read_request(arena, path, rest)};
    read->ns = (double)next_number(rest);
    size_t first = (size_t)next_number(rest), count = 0;
    nn_geometry geometry = {next_number(rest)};
    geometry.items = (int)next_number(rest);
    bool prologue = next_number(rest);
    nn_arena work = {0};
    nn_region_search search;
    must(nn_region_search_init(&search, &work, &read->request));
    bool fits = read_choices(read->request.steps, first, rest, search.region.choices, &count) &&
                nn_fit_steps(&search, first, count) && (!prologue || nn_fit_prologue(&search)) &&
                nn_fit_choices(&search, geometry);
    read->fused = count > 1 && !prologue;
    read->work = search.work;
    read->plan = search.region.choices[prologue].plan;
    read->stage = fits ? stage_number(search.region.choices[prologue].stage) : 0;
    read->problem = sample_count;
    for (const sample *other = samples; other < samples + sample_count; other++)
        if (other->request.steps == read->request.steps &&
            other->request.rows == read->request.rows &&
            other->request.chained == read->request.chained &&
            other->request.limits.target.precision == read->request.limits.target.precision &&
            other->first == first)
            read->problem = other->problem;
    read->first = first;
    read->geometry = geometry;
    read->path = must_have(nn_arena_string(arena, path));
    nn_arena_free(&work);
    return fits;
}

/* ---- Fitting ---- */

static double predicted_ns(const sample *each) {
    const double *by = stages[each->stage].factors;
    nn_work work = each->work;
    if (!each->fused) {
        work.operations += (by[0] - 1) * each->plan.operations;
        work.bytes += (by[1] - 1) * each->plan.bytes;
        work.waits += (by[2] - 1) * each->plan.waits;
        work.barriers += (by[3] - 1) * each->plan.barriers;
    }
    return nn_work_ns(&each->request.limits, &work) +
           (each->request.chained ? each->request.limits.chain_ns : dispatch_ns);
}

static double error_of(const sample *each) {
    return log(predicted_ns(each) / fmax(each->ns, 1000));
}

/* Absolute errors, since a few samples are far out: they spill, or met another process. The last
 * term keeps a factor that the samples say little about near 1. */
static double loss_of(size_t stage) {
    double loss = 0;
    for (const sample *each = samples; each < samples + sample_count; each++)
        loss += each->stage == stage && !each->held_out ? fabs(error_of(each)) : 0;
    for (size_t i = 0; i < FACTORS; i++)
        loss += fabs(log(stages[stage].factors[i]));
    return loss;
}

static void fit(size_t stage) {
    double *factors = stages[stage].factors, least = loss_of(stage);
    for (int round = 0; round < 60; round++)
        for (size_t i = 0; i < 2 * (size_t)FACTORS; i++) {
            double before = factors[i / 2], step = 1 + 0.5 * pow(0.93, round);
            factors[i / 2] *= i % 2 ? step : 1 / step;
            double loss = loss_of(stage);
            factors[i / 2] = loss < least ? factors[i / 2] : before;
            least = fmin(least, loss);
        }
}

/* The median error, and the time of the ways that the estimates prefer over that of the fastest. */
static void judge(const char *when, bool held_out) {
    double *errors = must_have(calloc(sample_count + 1, sizeof *errors)), chosen_ns = 0,
           fastest_ns = 0;
    size_t count = 0;
    for (size_t i = 0; i < sample_count; i++) {
        if (samples[i].held_out != held_out)
            continue;
        errors[count++] = fabs(error_of(&samples[i]));
        const sample *chosen = &samples[i], *fastest = chosen;
        for (const sample *other = chosen;
             samples[i].problem == i && other < samples + sample_count; other++) {
            chosen =
                other->problem == i && predicted_ns(other) < predicted_ns(chosen) ? other : chosen;
            fastest = other->problem == i && other->ns < fastest->ns ? other : fastest;
        }
        chosen_ns += samples[i].problem == i ? chosen->ns : 0;
        fastest_ns += samples[i].problem == i ? fastest->ns : 0;
    }
    if (count)
        printf("%s, %zu samples %s: median error %.0f%%; choices take %.2f of the fastest\n", when,
               count, held_out ? "held out" : "fitted", 100 * expm1(nn_median(errors, count)),
               chosen_ns / fastest_ns);
    free(errors);
}

static void print_sample(const sample *each) {
    const nn_work *work = &each->work;
    const nninfer_stage *stage = stages[each->stage].stage;
    printf("%s %s %" PRId64 " %d %zu %s %.0f %.0f %" PRId64 " %d %" PRId64 " %" PRId64 " %" PRId64
           " %.0f %.0f %.1f %.1f %.0f %.0f",
           each->path, nn_precision_name(each->request.limits.target.precision), each->request.rows,
           work->chained, each->first, stage->name, each->ns, predicted_ns(each), work->groups,
           work->items, each->geometry.tile_rows, work->local_bytes,
           work->registers + 4 * work->held_vectors, work->operations, work->bytes, work->waits,
           work->barriers, work->distinct_bytes, each->plan.products);
    for (size_t i = 0; i < NNINFER_MAX_KNOBS && stage->knobs[i]; i++)
        printf(" %" PRId64, each->plan.knobs[i]);
    putchar('\n');
}

int main(int argc, char **argv) {
    bool table = argc > 1 && !strcmp(argv[1], "--table");
    nn_arena arena = {0};
    for (char line[MAX_LINE], *rest = NULL; fgets(line, sizeof line, stdin);) {
        const char *path = strtok_r(line, " \n", &rest);
        samples = must_have(nn_arena_grow(&arena, samples, sample_count, sizeof *samples));
        sample *read = &samples[sample_count];
        if (!path || !read_sample(&arena, path, &rest, read))
            continue;
        for (int i = 1; i < argc; i++)
            read->held_out |= strstr(path, argv[i]) != NULL;
        sample_count++;
        if (table)
            print_sample(read);
    }
    for (int fitted = 0; fitted <= 1 && !table; fitted++) {
        for (size_t i = 0; fitted && i < stage_count; i++) {
            fit(i);
            const double *by = stages[i].factors;
            printf("%-18s {%.2f, %.2f, %.2f, %.2f}\n", stages[i].stage->name, by[0], by[1], by[2],
                   by[3]);
        }
        judge(fitted ? "Then" : "Now", false);
        judge(fitted ? "Then" : "Now", true);
    }
    nn_arena_free(&arena);
    return 0;
}
