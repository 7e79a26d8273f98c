#include "core/diagnose/tune/trial.h"

#include "core/base/error.h"
#include "core/base/median.h"
#include "core/diagnose/compare.h"
#include "core/os/clock.h"
#include "core/runtime/dispatch/guard.h"

#include <string.h>

enum { MIN_ROUNDS = 3, MAX_ROUNDS = 512 };

static size_t row_bytes(const nn_bench *bench, size_t port) {
    return nn_value_bytes(&bench->specialization->steps.ports[port]->base);
}

nninfer_status nn_bench_open(nn_bench *bench) {
    const nn_steps *steps = &bench->specialization->steps;
    nn_context *context = &bench->device->context;
    bench->rows = NN_NEW(&bench->arena, void *, steps->port_count);
    bench->buffers = NN_NEW(&bench->arena, cl_mem, steps->port_count);
    if (!bench->rows || !bench->buffers)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_device_context_open(bench->device, &bench->specialization->model->graph));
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
        NN_TRY(nn_buffer_write(&queue, bench->buffers[port], 0, bench->row_count * bytes, rows));
        NN_TRY(nn_queue_finish(&queue));
    }
    return NNINFER_OK;
}

void nn_bench_close(nn_bench *bench) {
    for (size_t port = 0; bench->buffers && port < bench->specialization->steps.port_count; port++)
        nn_buffer_release(&bench->buffers[port]);
    nn_arena_free(&bench->arena);
}

static nninfer_status run_once(const nn_bench *bench, nn_trial *trial) {
    size_t slice = (size_t)trial->executable->plan.request.rows;
    for (size_t row = 0; row < bench->row_count; row += slice)
        NN_TRY(nn_stream_launch(&trial->stream, false, row,
                                bench->row_count - row < slice ? bench->row_count - row : slice));
    return nn_queue_finish(&trial->stream.queues[0]);
}

static nninfer_status check_output(const nn_bench *bench, nn_queue *queue, size_t port) {
    size_t bytes = row_bytes(bench, port);
    NN_TRY(nn_buffer_read(queue, bench->buffers[port], 0, bench->row_count * bytes,
                          bench->rows[port]));
    NN_TRY(nn_queue_finish(queue));
    for (size_t row = 0; row < bench->row_count; row += NN_SAMPLE_ROWS) {
        size_t rows =
            bench->row_count - row < NN_SAMPLE_ROWS ? bench->row_count - row : NN_SAMPLE_ROWS;
        nn_verdict verdict =
            nn_compare(&bench->specialization->steps.ports[port]->base, rows,
                       (char *)bench->rows[port] + row * bytes, bench->sample[port],
                       bench->specialization->settings->precision);
        if (!verdict.passed)
            return NN_FAIL(NNINFER_ERROR_PLAN, "its result differs from the reference's by %g",
                           verdict.error);
    }
    return NNINFER_OK;
}

static nninfer_status build_and_check(nn_bench *bench, nn_trial *trial) {
    const nn_steps *steps = &bench->specialization->steps;
    nn_stream *stream = &trial->stream;
    NN_TRY(nn_executable_build(trial->executable, bench->device, bench->listener));
    NN_TRY(nn_stream_open(stream, &bench->arena, trial->executable, NULL, false));
    nn_stream_bind(stream, bench->buffers);
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        NN_TRY(nn_buffer_fill(&stream->queues[0], bench->buffers[port], 0,
                              bench->row_count * row_bytes(bench, port), NN_POISON));
    NN_TRY(run_once(bench, trial));
    for (size_t port = steps->input_count; port < steps->port_count; port++)
        NN_TRY(check_output(bench, &stream->queues[0], port));
    stream->proven = true; /* so that it is timed as calls will run */
    nn_stream_watch(stream);
    return NNINFER_OK;
}

nninfer_status nn_trial_open(nn_bench *bench, const nn_plan *plan, nn_trial *trial) {
    *trial = (nn_trial){0};
    NN_TRY(nn_executable_create(&bench->specialization->model->graph, &trial->executable));
    trial->executable->plan = *plan;
    nninfer_status status = build_and_check(bench, trial);
    return status == NNINFER_ERROR_DEVICE ? NNINFER_ERROR_PLAN : status;
}

void nn_trial_close(nn_trial *trial) {
    nn_stream_close(&trial->stream);
    nn_executable_free(trial->executable);
    trial->executable = NULL;
}

nninfer_status nn_trials_race(const nn_bench *bench, nn_trial *a, nn_trial *b, double budget_ns) {
    nn_trial *trials[] = {a, b};
    double times[2][MAX_ROUNDS];
    uint64_t deadline = nn_now_ns() + (uint64_t)budget_ns;
    size_t rounds = 0;
    for (; rounds < MAX_ROUNDS && (rounds < MIN_ROUNDS || nn_now_ns() < deadline); rounds++)
        for (size_t i = 0; i < 2; i++) {
            /* A short run is timed with its own weights in cache, as repeated calls find them. */
            if (trials[i]->executable->plan.cost_ns < budget_ns / 16)
                NN_TRY(run_once(bench, trials[i]));
            uint64_t start = nn_now_ns();
            NN_TRY(run_once(bench, trials[i]));
            times[i][rounds] = (double)(nn_now_ns() - start);
        }
    for (size_t i = 0; i < 2; i++)
        trials[i]->time_ns = nn_median(times[i], rounds);
    return NNINFER_OK;
}
