#include "core/exec/engine.h"

#include "core/base/error.h"
#include "core/exec/resident.h"
#include "core/exec/selection.h"
#include "core/model/split.h"
#include "core/os/process.h"
#include "core/os/thread.h"

#include <stdlib.h>
#include <string.h>

static nn_limits limits_with(const nn_engine *engine, const nninfer_device_info *device) {
    const nn_overrides *overrides = &engine->overrides;
    nninfer_device_info info = *device;
    if (overrides->vector)
        info.vector_width = (size_t)overrides->vector;
    if (overrides->compute_units)
        info.compute_units = (size_t)overrides->compute_units;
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

static nninfer_status select_by_queue(nn_engine *engine, const nninfer_options *options,
                                      nn_selection *selection) {
    if (options->device && *options->device)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "give a device or a queue, not both");
    nn_device *device = NN_NEW(&engine->arena, nn_device, 1);
    if (!device)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_device_of_queue(options->queue, device));
    NN_TRY(nn_queue_check(options->queue, NULL));
    NN_TRY(nn_queue_retain(options->queue, &engine->queue));
    engine->device = device->info.name;
    *selection = (nn_selection){{device}, 1};
    return NNINFER_OK;
}

static nninfer_status find_candidates(nn_engine *engine, const nninfer_options *options) {
    nn_selection selection;
    NN_TRY(options->queue ? select_by_queue(engine, options, &selection)
                          : nn_select_devices(engine->device, &selection));
    engine->candidates = NN_NEW(&engine->arena, nn_candidate, selection.count + 1);
    if (!engine->candidates)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < selection.count; i++)
        engine->candidates[i] =
            (nn_candidate){.device = selection.devices[i],
                           .limits = limits_with(engine, &selection.devices[i]->info)};
    engine->candidate_count = selection.count;
    engine->shares_calls = selection.shares_calls;
    return NNINFER_OK;
}

static nninfer_status find_matrix_units(nn_engine *engine) {
    bool half = engine->precision == NNINFER_PRECISION_F16;
    for (size_t i = 0; i < engine->candidate_count; i++) {
        nn_candidate *candidate = &engine->candidates[i];
        nn_limits *limits = &candidate->limits;
        nn_matrix_sources units = engine->overrides.matrix_units;
        if (!units.warp)
            NN_TRY(nn_expected_matrix_units(candidate->device, &units));
        if (!limits->target.cooperative || !units.warp)
            continue;
        NN_TRY(nn_candidate_open(engine, candidate));
        nninfer_status status = nn_probe_matrix_units(&candidate->context, half, &units);
        if (status == NNINFER_ERROR_DEVICE)
            nn_log(&engine->logger, NNINFER_LOG_WARNING, "slower kernels will run: %s",
                   nninfer_error());
        else
            NN_TRY(status);
        candidate->units = units;
        limits->target.units = (units.warp ? NNINFER_UNIT_MATRIX : 0U) |
                               (units.warpgroup ? NNINFER_UNIT_WARPGROUP : 0U);
        if (units.warpgroup && !engine->overrides.local_bytes)
            limits->max_local_bytes = NN_LARGE_CHIP_BYTES;
    }
    return NNINFER_OK;
}

static bool too_large(const nninfer_node *node, const void *user) {
    const nn_engine *engine = user;
    bool fits = true;
    for (size_t i = 0; i < engine->candidate_count; i++)
        fits &= nn_weights_fit(&engine->candidates[i].limits, node);
    return !fits;
}

static nninfer_status make_steps(nn_engine *engine, nn_arena *arena) {
    nn_splitting splitting = {too_large, engine};
    for (const nn_engine *member = engine->root->next_member; member; member = member->next_member)
        splitting.sibling = member->model == member->whole ? splitting.sibling : member->model;
    NN_TRY(nn_model_split(engine->whole, &splitting, &engine->model));
    return nn_steps_make(arena, &engine->model->graph, engine->overrides.watched,
                         engine->overrides.watched_count, &engine->steps);
}

static nninfer_status set_up(nn_engine *engine, const nninfer_options *options) {
    if ((unsigned)options->strategy > NNINFER_STRATEGY_LAYERED)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%d is not a strategy", (int)options->strategy);
    if ((unsigned)options->precision > NNINFER_PRECISION_F16)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%d is not a precision", (int)options->precision);
    if ((unsigned)options->wait > NNINFER_WAIT_LOW_CPU)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%d is not a way to wait", (int)options->wait);
    engine->waiting = options->wait;
    engine->logger = (nn_logger){options->logger, options->logger_user};
    engine->strategy = options->strategy;
    engine->resident = options->resident;
    engine->precision = options->precision;
    if (engine->precision == NNINFER_PRECISION_F16)
        NN_TRY(nn_graph_check_halved_weights(&engine->whole->graph));
    const char *device = options->device ? options->device : nn_env("NNINFER_DEVICE");
    engine->device = nn_arena_string(&engine->arena, device && *device ? device : "auto");
    if (!engine->device)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_cache_dir(&engine->arena, options->cache_dir, &engine->cache_dir));
    NN_TRY(find_candidates(engine, options));
    NN_TRY(make_steps(engine, &engine->arena));
    return engine->precision == NNINFER_PRECISION_F32 ? NNINFER_OK : find_matrix_units(engine);
}

nninfer_status nn_engine_create(nninfer_model *model, const nninfer_options *options,
                                const nn_overrides *overrides, nn_engine **result) {
    nn_engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return NN_OUT_OF_MEMORY();
    engine->root = engine;
    atomic_init(&engine->references, 1);
    nn_mutex_init(&engine->lock);
    engine->whole = nn_model_retain(model);
    if (overrides)
        engine->overrides = *overrides;
    nninfer_status status = set_up(engine, options);
    if (status == NNINFER_OK)
        *result = engine;
    else
        nn_engine_release(engine);
    return status;
}

static nninfer_status add_member(nn_engine *root, nninfer_model *member, nn_engine **result) {
    nn_engine *engine = NN_NEW(&root->arena, nn_engine, 1);
    if (!engine)
        return NNINFER_ERROR_MEMORY;
    size_t shared = offsetof(nn_engine, device); /* the root's own plans were never made */
    memcpy((char *)engine + shared, (const char *)root + shared, sizeof *root - shared);
    engine->root = root;
    engine->whole = member;
    nninfer_status status = make_steps(engine, &root->arena);
    if (status != NNINFER_OK) {
        nninfer_model_release(engine->model);
        return status;
    }
    engine->next_member = root->next_member;
    *result = root->next_member = engine;
    return NNINFER_OK;
}

nninfer_status nn_engine_for_member(nn_engine *root, nninfer_model *member, nn_engine **result) {
    nn_mutex_lock(&root->lock);
    *result = root->next_member;
    while (*result && (*result)->whole != member)
        *result = (*result)->next_member;
    nninfer_status status = *result ? NNINFER_OK : add_member(root, member, result);
    nn_mutex_unlock(&root->lock);
    return status;
}

void nn_engine_release(nn_engine *engine) {
    if (!engine || atomic_fetch_sub(&engine->references, 1) != 1)
        return;
    if (!nn_forked())
        nn_residence_release(engine->residence);
    for (size_t i = 0; i < engine->candidate_count && !nn_forked(); i++) {
        nn_candidate_unload(&engine->candidates[i]);
        nn_context_close(&engine->candidates[i].context);
    }
    if (!nn_forked())
        nn_queue_release(engine->queue);
    for (nn_engine *member = engine->next_member; member; member = member->next_member) {
        nninfer_model_release(member->model);
        nn_arena_free(&member->arena);
    }
    nninfer_model_release(engine->model);
    nninfer_model_release(engine->whole);
    nn_arena_free(&engine->arena);
    nn_mutex_destroy(&engine->lock);
    free(engine);
}

nninfer_options nn_engine_options(const nn_engine *engine) {
    return (nninfer_options){.size = sizeof(nninfer_options),
                             .device = engine->queue ? NULL : engine->device,
                             .queue = engine->queue,
                             .wait = engine->waiting,
                             .logger = engine->logger.function,
                             .logger_user = engine->logger.user,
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
