#include "core/tune/trial.h"

#include "core/base/error.h"
#include "core/base/median.h"
#include "core/os/clock.h"
#include "core/report/compare.h"

#include <string.h>

enum { MIN_ROUNDS = 3, MAX_ROUNDS = 512 };

static size_t row_bytes(const nn_bench *bench, size_t port) {
    return nn_value_bytes(&bench->engine->steps.ports[port]->base);
}

nninfer_status nn_bench_open(nn_bench *bench) {
    const nn_steps *steps = &bench->engine->steps;
    nn_context *context = &bench->candidate->context;
    bench->rows = NN_NEW(&bench->arena, void *, steps->port_count);
    bench->buffers = NN_NEW(&bench->arena, cl_mem, steps->port_count);
    if (!bench->rows || !bench->buffers)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_candidate_open(bench->engine, bench->candidate));
    context->cache_dir = NULL; /* the losers' binaries would only litter it */
    for (size_t port = 0; port < steps->port_count; port++) {
        size_t bytes = row_bytes(bench, port);
        char *rows = bench->rows[port] = nn_arena_alloc(&bench->arena, bench->row_count, bytes);
        if (!rows)
            return NNINFER_ERROR_MEMORY;
        NN_TRY(nn_buffer_create(context, bench->row_count * bytes, &bench->buffers[port]));
        if (port >= steps->input_count)
            continue;
        for (size_t row = 0; row < bench->row_count; row++)
            memcpy(rows + row * bytes, (char *)bench->sample[port] + row % NN_SAMPLE_ROWS * bytes,
                   bytes);
        nn_queue queue = {context->queue};
        NN_TRY(nn_buffer_write(&queue, bench->buffers[port], bench->row_count * bytes, rows));
        NN_TRY(nn_queue_finish(&queue));
    }
    return NNINFER_OK;
}

void nn_bench_close(nn_bench *bench) {
    for (size_t port = 0; bench->buffers && port < bench->engine->steps.port_count; port++)
        nn_buffer_release(&bench->buffers[port]);
    nn_arena_free(&bench->arena);
}

static nninfer_status run_once(const nn_bench *bench, nn_trial *trial) {
    size_t slice = (size_t)trial->compiled.plan.request.rows;
    for (size_t row = 0; row < bench->row_count; row += slice)
        NN_TRY(nn_lane_launch(&trial->lane, false, row,
                              bench->row_count - row < slice ? bench->row_count - row : slice));
    return nn_queue_finish(&trial->lane.queues[0]);
}

static nninfer_status check_output(const nn_bench *bench, nn_queue *queue, size_t port) {
    size_t bytes = row_bytes(bench, port);
    NN_TRY(nn_buffer_read(queue, bench->buffers[port], 0, bench->row_count * bytes,
                          bench->rows[port]));
    NN_TRY(nn_queue_finish(queue));
    for (size_t row = 0; row < bench->row_count; row += NN_SAMPLE_ROWS) {
        size_t rows =
            bench->row_count - row < NN_SAMPLE_ROWS ? bench->row_count - row : NN_SAMPLE_ROWS;
        nn_verdict verdict = nn_compare(&bench->engine->steps.ports[port]->base, rows,
                                        (char *)bench->rows[port] + row * bytes,
                                        bench->sample[port], bench->engine->precision);
        if (!verdict.passed)
            return NN_FAIL(NNINFER_ERROR_PLAN, "its result differs from the reference's by %g",
                           verdict.error);
    }
    return NNINFER_OK;
}

static nninfer_status build_and_check(nn_bench *bench, nn_trial *trial) {
    const nn_steps *steps = &bench->engine->steps;
    nn_lane *lane = &trial->lane;
    NN_TRY(nn_compile(bench->engine, bench->candidate, bench->listener, &trial->compiled));
    NN_TRY(nn_lane_open(lane, &bench->arena, &trial->compiled, NULL, false));
    nn_lane_bind(lane, bench->buffers);
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        NN_TRY(nn_buffer_fill(&lane->queues[0], bench->buffers[port],
                              bench->row_count * row_bytes(bench, port), NN_POISON));
    NN_TRY(run_once(bench, trial));
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        NN_TRY(check_output(bench, &lane->queues[0], port));
    lane->proven = true; /* so that it is timed as calls will run */
    nn_lane_watch(lane);
    return NNINFER_OK;
}

nninfer_status nn_trial_open(nn_bench *bench, const nn_plan *plan, nn_trial *trial) {
    *trial = (nn_trial){.compiled.plan = *plan};
    nninfer_status status = build_and_check(bench, trial);
    return status == NNINFER_ERROR_DEVICE ? NNINFER_ERROR_PLAN : status;
}

void nn_trial_close(nn_trial *trial) { nn_lane_close(&trial->lane); }

nninfer_status nn_trials_race(const nn_bench *bench, nn_trial *a, nn_trial *b, double budget_ns) {
    nn_trial *trials[] = {a, b};
    double times[2][MAX_ROUNDS];
    uint64_t deadline = nn_now_ns() + (uint64_t)budget_ns;
    size_t rounds = 0;
    for (; rounds < MAX_ROUNDS && (rounds < MIN_ROUNDS || nn_now_ns() < deadline); rounds++)
        for (size_t i = 0; i < 2; i++) {
            /* A short run is timed with its own weights in cache, as repeated calls find them. */
            if (trials[i]->compiled.plan.cost_ns < budget_ns / 16)
                NN_TRY(run_once(bench, trials[i]));
            uint64_t start = nn_now_ns();
            NN_TRY(run_once(bench, trials[i]));
            times[i][rounds] = (double)(nn_now_ns() - start);
        }
    for (size_t i = 0; i < 2; i++)
        trials[i]->time_ns = nn_median(times[i], rounds);
    return NNINFER_OK;
}
