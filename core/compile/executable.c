#include "core/compile/executable.h"

#include "core/base/error.h"
#include "core/compile/first_launch.h"
#include "core/compile/weights.h"

#include <stdlib.h>

/* Its program, its weights and its large constants. */
enum { ENTRIES_OF_A_KERNEL = 2 + NN_MAX_LARGE_CONSTANTS };

nninfer_status nn_executable_create(const nninfer_graph *graph, nn_executable **executable) {
    *executable = calloc(1, sizeof **executable);
    if (!*executable)
        return NN_OUT_OF_MEMORY();
    (*executable)->graph = graph;
    return NNINFER_OK;
}

static void drop_held(nn_executable *executable) {
    for (size_t i = 0; i < executable->held_count; i++)
        if (executable->held[i])
            nn_device_cache_drop(&executable->device->cache, executable->held[i]);
    executable->held_count = 0;
}

void nn_executable_free(nn_executable *executable) {
    if (!executable)
        return;
    drop_held(executable);
    nn_arena_free(&executable->arena);
    free(executable);
}

static nn_cached **hold(nn_executable *executable) {
    return &executable->held[executable->held_count++];
}

/* The source is kept once, as its program's key. */
static nninfer_status generate(nn_executable *executable, size_t index, nn_cached **program) {
    nn_device_context *device = executable->device;
    nn_kernel *kernel = &executable->kernels[index].kernel;
    nn_kernel_options options = {.matrix_unit = device->units.warp,
                                 .warpgroup_unit = device->units.warpgroup,
                                 .poison = device->settings->overrides.guard};
    nn_text source = {0};
    nninfer_status status =
        nn_kernel_generate(&executable->arena, &executable->plan, index, options, kernel, &source);
    if (status == NNINFER_OK)
        *program = nn_device_cache_take(&device->cache, nn_text_string(&source));
    nn_text_free(&source);
    return status || *program ? status : NNINFER_ERROR_MEMORY;
}

static nninfer_status load_constants(nn_executable *executable, nn_built_kernel *built) {
    for (size_t i = 0; i < built->kernel.large_count; i++) {
        nn_cached **large = hold(executable);
        NN_TRY(nn_load_large_constant(executable->device, built->kernel.large_constants[i], large));
        built->large_constants[i] = (*large)->buffer;
    }
    if (built->kernel.weight_bytes == 0)
        return NNINFER_OK;
    nn_cached **weights = hold(executable);
    NN_TRY(nn_load_weights(executable->device, &built->kernel, weights));
    built->weights = (*weights)->buffer;
    return NNINFER_OK;
}

static nninfer_status build_kernel(nn_executable *executable, size_t index,
                                   const nn_listener *listener) {
    const nn_plan *plan = &executable->plan;
    const nn_region *region = &plan->regions[index];
    nn_built_kernel *built = &executable->kernels[index];
    nn_cached **slot = hold(executable);
    NN_TRY(generate(executable, index, slot));
    nn_cached *cached = *slot;
    nninfer_event event = {.kind = NNINFER_EVENT_COMPILE,
                           .name = executable->graph->layers[region->steps->layer].name,
                           .index = index,
                           .count = nn_kernel_count(plan)};
    if (!cached->program)
        NN_TRY(
            nn_program_obtain(executable->context, cached->key, listener, event, &cached->program));
    built->source = cached->key;
    built->program = cached->program;
    executable->faults |= (built->kernel.signature.kinds & NN_ARG_FAULT) != 0;
    NN_TRY(load_constants(executable, built));
    if (plan->persistent) /* one group of it cannot run alone, so it has a self-test instead */
        return NNINFER_OK;
    if (!cached->launches)
        NN_TRY(nn_first_launch(executable->context, plan, region, built, &cached->info,
                               &cached->launches));
    built->info = cached->info;
    return nn_device_context_admit(executable->device, region, cached);
}

nninfer_status nn_executable_build(nn_executable *executable, nn_device_context *device,
                                   const nn_listener *listener) {
    size_t count = nn_kernel_count(&executable->plan);
    drop_held(executable);
    NN_TRY(nn_device_context_open(device, executable->graph));
    executable->device = device;
    executable->context = &device->context;
    executable->faults = false;
    executable->host_rows = (size_t)executable->plan.request.rows;
    executable->kernels = NN_NEW(&executable->arena, nn_built_kernel, count);
    executable->held = NN_NEW(&executable->arena, nn_cached *, ENTRIES_OF_A_KERNEL * count);
    nninfer_status status =
        executable->kernels && executable->held ? NNINFER_OK : NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count && status == NNINFER_OK; i++)
        status = build_kernel(executable, i, listener);
    if (status != NNINFER_OK)
        drop_held(executable);
    return status;
}
