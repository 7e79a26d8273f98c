/* Every kernel starts with one turn and doubles that, so that none runs long on a slow device. */
#include "core/opencl/probes/rates.h"

#include "core/base/error.h"
#include "core/base/median.h"
#include "core/opencl/buffer.h"
#include "core/opencl/cache.h"
#include "core/opencl/program.h"
#include "core/os/clock.h"
#include "core/os/signals.h"
#include "core/os/thread.h"

#include "core/opencl/probes/rates.cl.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONG_ENOUGH_NS = 4000000, TRIES = 3, DISPATCHES = 15, QUEUED = 16 };
enum { GPU_ITEMS = 128, GPU_GROUPS_PER_UNIT = 8, CACHED_BYTES = 256 << 10, BUS_BYTES = 4 << 20 };
enum { STEPS_OF_A_TURN = 4 }; /* as in the kernels */

typedef struct {
    const nn_context *context;
    nn_queue queue;
    cl_program program;
    cl_kernel kernel; /* the one being timed */
    cl_mem out, data;
    size_t groups, items, run_bytes, data_bytes;
} bench;

static bool is_gpu(const bench *test) {
    return test->context->device->info.kind != NNINFER_DEVICE_CPU;
}

static nninfer_status take_kernel(bench *test, const char *name, size_t bytes) {
    nn_cl_kernel_info info;
    nn_cl_kernel_release(test->kernel);
    NN_TRY(nn_cl_kernel_create(test->program, name, &test->kernel));
    NN_TRY(nn_cl_kernel_describe(test->context, test->kernel, &info));
    test->items = (size_t)nninfer_max(
        nninfer_min(is_gpu(test) ? GPU_ITEMS : 1, (int64_t)info.group_limit), 1);
    NN_TRY(nn_cl_kernel_set(test->kernel, 0, sizeof(cl_mem), &test->out));
    NN_TRY(nn_cl_kernel_set(test->kernel, 1, sizeof(cl_mem), &test->data));
    return nn_cl_kernel_set(test->kernel, 3, sizeof(cl_uint),
                            &(cl_uint){(cl_uint)(bytes / test->run_bytes)});
}

static double since(uint64_t start_ns) { return fmax((double)(nn_now_ns() - start_ns), 1); }

static nninfer_status time_launches(bench *test, size_t groups, cl_uint turns, int launches,
                                    double *ns) {
    NN_TRY(nn_cl_kernel_set(test->kernel, 2, sizeof turns, &turns));
    uint64_t start_ns = nn_now_ns();
    for (int i = 0; i < launches; i++)
        NN_TRY(nn_launch(&test->queue, test->kernel, groups, test->items));
    NN_TRY(nn_queue_finish(&test->queue));
    *ns = since(start_ns);
    return NNINFER_OK;
}

static nninfer_status time_dispatches(bench *test, nn_rates *rates) {
    double alone[DISPATCHES], queued[DISPATCHES];
    NN_TRY(take_kernel(test, "idle", 0));
    for (int i = 0; i < DISPATCHES; i++) {
        NN_TRY(time_launches(test, 1, 0, 1, &alone[i]));
        NN_TRY(time_launches(test, 1, 0, 1 + QUEUED, &queued[i]));
    }
    rates->first_dispatch_ns = nn_median(alone, DISPATCHES);
    rates->next_dispatch_ns =
        fmax((nn_median(queued, DISPATCHES) - rates->first_dispatch_ns) / QUEUED, 1);
    return NNINFER_OK;
}

/* The steps that all items make in a nanosecond, at best. */
static nninfer_status time_steps(bench *test, const char *name, size_t bytes, double *rate) {
    double ns = 0;
    NN_TRY(take_kernel(test, name, bytes));
    NN_TRY(time_launches(test, test->groups, 0, 1, &ns)); /* some drivers compile now */
    *rate = 0;
    for (cl_uint turns = 1, tries = 0; tries < TRIES;) {
        NN_TRY(time_launches(test, test->groups, turns, 1, &ns));
        double steps = (double)turns * STEPS_OF_A_TURN * (double)(test->groups * test->items);
        if (ns < LONG_ENOUGH_NS && turns < 1U << 30) {
            turns *= 2;
            *rate = 0; /* a shorter run may have read only what a cache holds */
            tries = 0;
        } else {
            *rate = fmax(*rate, steps / ns);
            tries++;
        }
    }
    return NNINFER_OK;
}

static nninfer_status time_arithmetic(bench *test, nn_rates *rates) {
    static const struct {
        const char *name;
        int sums, registers;
    } kernels[] = {
        {"multiply_add_12", 12, 64}, {"multiply_add_96", 96, 128}, {"multiply_add_192", 192, 255}};
    for (size_t i = 0; i < (is_gpu(test) ? sizeof kernels / sizeof *kernels : 1); i++) {
        double rate = 0;
        NN_TRY(time_steps(test, kernels[i].name, 0, &rate));
        rate *= kernels[i].sums;
        if (rate < rates->instructions_per_ns / 2)
            break;
        rates->instructions_per_ns = fmax(rates->instructions_per_ns, rate);
        rates->item_registers = is_gpu(test) ? kernels[i].registers : 0;
    }
    return NNINFER_OK;
}

static nninfer_status time_bus(bench *test, nn_rates *rates) {
    size_t bytes = (size_t)nninfer_min(BUS_BYTES, (int64_t)test->data_bytes);
    void *zeros = calloc(bytes, 1);
    nninfer_status status = zeros ? NNINFER_OK : NN_OUT_OF_MEMORY();
    for (int i = 0; i < TRIES && status == NNINFER_OK; i++) {
        uint64_t start_ns = nn_now_ns();
        status =
            nn_queue_end(&test->queue, nn_buffer_write(&test->queue, test->data, 0, bytes, zeros));
        rates->bus_bytes_per_ns = fmax(rates->bus_bytes_per_ns, (double)bytes / since(start_ns));
    }
    free(zeros);
    return status;
}

static nninfer_status set_up(bench *test) {
    const nninfer_device_info *device = &test->context->device->info;
    size_t width = is_gpu(test) || device->vector_width < 8 ? 4
                   : device->vector_width < 16              ? 8
                                                            : 16;
    char source[sizeof rates_cl + 128];
    nn_format(source, sizeof source,
              "#define COOPERATIVE %d\ntypedef float%zu run;\ntypedef %s value;\n%s", is_gpu(test),
              width, is_gpu(test) ? "float" : "run", rates_cl);
    test->run_bytes = width * sizeof(float);
    test->groups = (size_t)nninfer_max((int64_t)device->compute_units, 1) *
                   (is_gpu(test) ? GPU_GROUPS_PER_UNIT : 1);
    /* Well beyond the cache, where there is room for that. */
    uint64_t wanted = (uint64_t)nninfer_min(
        nninfer_max(4 * (int64_t)device->cache_bytes, (int64_t)64 << 20), (int64_t)256 << 20);
    for (test->data_bytes = CACHED_BYTES; test->data_bytes < wanted &&
                                          2 * test->data_bytes <= device->max_buffer_bytes &&
                                          16 * (uint64_t)test->data_bytes <= device->global_bytes;)
        test->data_bytes *= 2;
    NN_TRY(nn_program_obtain(test->context, source, &(nn_listener){0}, (nninfer_event){0},
                             &test->program));
    NN_TRY(nn_buffer_create_zeros(test->context, test->run_bytes, &test->out));
    NN_TRY(nn_buffer_create(test->context, test->data_bytes, &test->data));
    return nn_buffer_fill(&test->queue, test->data, 0, test->data_bytes, 0);
}

static nninfer_status measure(bench *test, nn_rates *rates) {
    NN_TRY(set_up(test));
    NN_TRY(time_arithmetic(test, rates)); /* first, since it wakes the device's clock */
    NN_TRY(time_dispatches(test, rates));
    NN_TRY(time_steps(test, "read_all", CACHED_BYTES, &rates->cache_bytes_per_ns));
    NN_TRY(time_steps(test, "read_all", test->data_bytes, &rates->memory_bytes_per_ns));
    rates->cache_bytes_per_ns *= (double)test->run_bytes;
    rates->memory_bytes_per_ns *= (double)test->run_bytes;
    return time_bus(test, rates);
}

nninfer_status nn_measure_rates(const nn_context *context, nn_rates *rates) {
    nn_context own = *context;
    own.programs = NULL; /* no bundle needs this program */
    bench test = {&own, {context->queue}};
    *rates = (nn_rates){0};
    nn_signals signals;
    nn_signals_guard(&signals);
    nninfer_status status = nn_queue_end(&test.queue, measure(&test, rates));
    nn_signals_restore(&signals);
    nn_cl_kernel_release(test.kernel);
    nn_program_release(test.program);
    nn_buffer_release(&test.out);
    nn_buffer_release(&test.data);
    if (status)
        nn_error_context("measuring %s", context->device->info.name);
    return status;
}

static nninfer_status fetch_or_measure(const nn_context *context, nn_rates *rates) {
    const nninfer_device_info *device = &context->device->info;
    char key[64];
    nn_format(key, sizeof key, "%s %zu", NNINFER_VERSION, device->compute_units);
    nn_cache_path path;
    nn_bytes file = {0}, contents = {0};
    bool cached = nn_cache_locate(context->cache_dir, "rates", "bin", device, key, &path);
    bool found =
        cached && nn_cache_fetch(&path, &file, &contents) && contents.size == sizeof *rates;
    if (found)
        memcpy(rates, contents.data, sizeof *rates);
    nn_bytes_free(&file);
    if (found)
        return NNINFER_OK;
    nn_log(&context->logger, NNINFER_LOG_INFO, "measuring %s, which has no profile", device->name);
    NN_TRY(nn_measure_rates(context, rates));
    if (cached && nn_cache_store(&path, (nn_bytes){(const unsigned char *)rates, sizeof *rates}))
        nn_log(&context->logger, NNINFER_LOG_WARNING, "the rates of %s were not cached: %s",
               device->name, nninfer_error());
    return NNINFER_OK;
}

/* One thread measures at a time, and the others then plan with the same figures. */
nninfer_status nn_find_rates(const nn_context *context, nn_rates *rates) {
    static nn_mutex lock = NN_MUTEX_INIT;
    static struct {
        size_t compute_units; /* a sub-device has its parent's index */
        nn_rates rates;
    } known[NN_MAX_DEVICES];
    const nninfer_device_info *device = &context->device->info;
    nninfer_status status = NNINFER_OK;
    nn_mutex_lock(&lock);
    *rates = known[device->index].rates;
    if (rates->instructions_per_ns == 0 ||
        known[device->index].compute_units != device->compute_units)
        status = fetch_or_measure(context, rates);
    if (status == NNINFER_OK) {
        known[device->index].compute_units = device->compute_units;
        known[device->index].rates = *rates;
    }
    nn_mutex_unlock(&lock);
    return status;
}
