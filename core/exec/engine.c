#include "core/exec/engine.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <stdlib.h>
#include <string.h>

static nn_limits limits_with(const nn_engine *engine, const nninfer_device_info *device) {
    const nn_overrides *overrides = &engine->overrides;
    nninfer_device_info info = *device;
    if (overrides->vector)
        info.vector_width = (size_t)overrides->vector;
    if (overrides->max_items && (size_t)overrides->max_items < info.max_group_size)
        info.max_group_size = (size_t)overrides->max_items;
    if (overrides->local_bytes && (uint64_t)overrides->local_bytes < info.local_bytes)
        info.local_bytes = (uint64_t)overrides->local_bytes;
    if (overrides->max_buffer_bytes)
        info.max_buffer_bytes = (uint64_t)overrides->max_buffer_bytes;
    nn_limits limits = nn_limits_of(&info, overrides->shape ? overrides->shape == NN_GPU_SHAPE
                                                            : info.kind != NNINFER_DEVICE_CPU);
    limits.target.precision = engine->precision;
    return limits;
}

static bool is_index(const char *text) { return text[0] && !text[strspn(text, "0123456789")]; }

static bool selects(const char *choice, const nninfer_device_info *device) {
    if (is_index(choice))
        return strtoull(choice, NULL, 10) == device->index;
    return !strcmp(choice, "auto") ||
           (!strcmp(choice, "cpu") && device->kind == NNINFER_DEVICE_CPU) ||
           (!strcmp(choice, "gpu") && device->kind == NNINFER_DEVICE_GPU);
}

static nninfer_status no_such_device(const char *choice, const nn_device *devices, size_t count) {
    nn_text list = {0};
    for (size_t i = 0; i < count; i++)
        nn_text_printf(&list, "%s%zu: %s", i ? "; " : "", i, devices[i].info.name);
    nninfer_fail(NNINFER_ERROR_NO_DEVICE, "no OpenCL device matches '%s'. There %s %s%s", choice,
                 count == 1 ? "is" : "are", nn_text_string(&list),
                 strcmp(choice, "gpu") ? ""
                                       : ". A GPU needs its maker's OpenCL driver, and a file in "
                                         "/etc/OpenCL/vendors that names it (libnvidia-opencl.so.1 "
                                         "for NVIDIA)");
    nn_text_free(&list);
    return NNINFER_ERROR_NO_DEVICE;
}

static nninfer_status find_candidates(nn_engine *engine) {
    const char *choice = engine->device;
    if (!strcmp(choice, "reference"))
        return NNINFER_OK;
    if (!is_index(choice) && strcmp(choice, "auto") != 0 && strcmp(choice, "cpu") != 0 &&
        strcmp(choice, "gpu") != 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                       "the device '%s' is none of auto, cpu, gpu, reference or one index", choice);
    const nn_device *devices = NULL;
    size_t count = 0;
    NN_TRY(nn_devices(&devices, &count));
    engine->candidates = NN_NEW(&engine->arena, nn_candidate, count);
    if (!engine->candidates)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (selects(choice, &devices[i].info))
            engine->candidates[engine->candidate_count++] = (nn_candidate){
                .device = &devices[i], .limits = limits_with(engine, &devices[i].info)};
    return engine->candidate_count ? NNINFER_OK : no_such_device(choice, devices, count);
}

static nninfer_status find_matrix_units(nn_engine *engine) {
    bool half = engine->precision == NNINFER_PRECISION_F16;
    for (size_t i = 0; i < engine->candidate_count; i++) {
        nn_candidate *candidate = &engine->candidates[i];
        const char *unit = engine->overrides.matrix_unit;
        if (!candidate->limits.target.cooperative || !(unit || candidate->device->may_take_ptx))
            continue;
        NN_TRY(nn_candidate_open(engine, candidate));
        if (!unit)
            unit = nn_nvidia_matrix_unit();
        if (nn_matrix_unit_works(&candidate->context, unit, half))
            candidate->limits.target.matrix_unit = unit;
    }
    return NNINFER_OK;
}

static nninfer_status set_up(nn_engine *engine, const nninfer_options *options) {
    if ((unsigned)options->strategy > NNINFER_STRATEGY_LAYERED)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%d is not a strategy", (int)options->strategy);
    if ((unsigned)options->precision > NNINFER_PRECISION_F16)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%d is not a precision", (int)options->precision);
    engine->strategy = options->strategy;
    engine->precision = options->precision;
    if (engine->precision == NNINFER_PRECISION_F16)
        NN_TRY(nn_graph_check_halved_weights(&engine->model->graph));
    const char *device = options->device ? options->device : getenv("NNINFER_DEVICE");
    engine->device = nn_arena_string(&engine->arena, device && *device ? device : "auto");
    if (!engine->device)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_cache_dir(&engine->arena, options->cache_dir, &engine->cache_dir));
    NN_TRY(nn_steps_make(&engine->arena, &engine->model->graph, engine->overrides.watched,
                         engine->overrides.watched_count, &engine->steps));
    NN_TRY(find_candidates(engine));
    return engine->precision == NNINFER_PRECISION_F32 ? NNINFER_OK : find_matrix_units(engine);
}

nninfer_status nn_engine_create(nninfer_model *model, const nninfer_options *options,
                                const nn_overrides *overrides, nn_engine **result) {
    nn_engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return NN_OUT_OF_MEMORY();
    atomic_init(&engine->references, 1);
    pthread_mutex_init(&engine->lock, NULL);
    engine->model = nn_model_retain(model);
    if (overrides)
        engine->overrides = *overrides;
    nninfer_status status = set_up(engine, options);
    if (status == NNINFER_OK)
        *result = engine;
    else
        nn_engine_release(engine);
    return status;
}

void nn_engine_release(nn_engine *engine) {
    if (!engine || atomic_fetch_sub(&engine->references, 1) != 1)
        return;
    for (size_t i = 0; i < engine->candidate_count && !nn_forked(); i++) {
        nn_candidate_unload(&engine->candidates[i]);
        nn_context_close(&engine->candidates[i].context);
    }
    nninfer_model_release(engine->model);
    nn_arena_free(&engine->arena);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

nninfer_options nn_engine_options(const nn_engine *engine) {
    return (nninfer_options){.size = sizeof(nninfer_options),
                             .device = engine->device,
                             .strategy = engine->strategy,
                             .precision = engine->precision,
                             .cache_dir = engine->cache_dir ? engine->cache_dir : ""};
}

nn_request nn_engine_request(const nn_engine *engine, const nn_candidate *candidate, int64_t rows) {
    const nn_overrides *overrides = &engine->overrides;
    return (nn_request){
        .steps = &engine->steps,
        .limits = candidate->limits,
        .rows = overrides->max_slice_rows ? nninfer_min(rows, overrides->max_slice_rows) : rows,
        .strategy = engine->strategy,
        .only_stage = overrides->only_stage,
        .only_variant = overrides->only_variant,
    };
}
