#include "core/compile/executable.h"

#include "core/base/error.h"
#include "core/compile/first_launch.h"
#include "core/compile/revisions.h"
#include "core/compile/weights.h"

#include <stdlib.h>
#include <string.h>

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
    nn_buffer_release(&executable->chain.table);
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

static nn_kernel_options options_of(const nn_device_context *device, bool in_chain) {
    return (nn_kernel_options){.matrix_unit = device->units.warp,
                               .warpgroup_unit = device->units.warpgroup,
                               .signals = device->signals,
                               .poison = device->settings->overrides.guard,
                               .in_chain = in_chain};
}

static nninfer_status generate(nn_executable *executable, size_t index, bool in_chain,
                               nn_text *source) {
    return nn_kernel_generate(&executable->arena, &executable->plan, index,
                              options_of(executable->device, in_chain),
                              &executable->kernels[index].kernel, source);
}

static nninfer_status note_refusal(nn_executable *executable, nninfer_status status) {
    executable->refused = status == NNINFER_ERROR_DEVICE;
    return status;
}

/* Frees the source, which is kept once, as its program's key. */
static nninfer_status obtain(nn_executable *executable, nn_text *source, nninfer_status status,
                             const nn_listener *listener, size_t index, nn_cached **program) {
    const nn_plan *plan = &executable->plan;
    status = status ? status : nn_text_status(source);
    *program = *hold(executable) =
        status ? NULL : nn_device_cache_take(&executable->device->cache, nn_text_string(source));
    nn_text_free(source);
    if (!*program)
        return status ? status : NNINFER_ERROR_MEMORY;
    nninfer_event event = {.kind = NNINFER_EVENT_COMPILE,
                           .name =
                               executable->graph->layers[plan->regions[index].steps->layer].name,
                           .index = index,
                           .count = executable->chain.link_count ? 1 : nn_kernel_count(plan)};
    return (*program)->program
               ? NNINFER_OK
               : note_refusal(executable, nn_program_obtain(executable->context, (*program)->key,
                                                            listener, event, &(*program)->program));
}

static nninfer_status find_constants(nn_executable *executable, nn_built_kernel *built,
                                     nn_slab *slab, nn_cached **weights) {
    executable->faults |= (built->kernel.signature.kinds & NN_ARG_FAULT) != 0;
    built->first_held = executable->held_count;
    for (size_t i = 0; i < built->kernel.large_count; i++) {
        nn_cached **large = hold(executable);
        NN_TRY(nn_load_large_constant(executable->device, built->kernel.large_constants[i], large));
        built->large_constants[i] = (*large)->buffer;
    }
    nn_cached **held = hold(executable);
    *held = NULL;
    if (built->kernel.weight_bytes)
        NN_TRY(nn_find_weights(executable->device, &built->kernel, slab, held));
    *weights = *held;
    return NNINFER_OK;
}

/* Of so many kernels. */
static nninfer_status load_constants(nn_executable *executable, nn_built_kernel *built,
                                     size_t count, nn_slab *slab) {
    nn_cached **weights = NN_NEW(&executable->arena, nn_cached *, count);
    if (!weights)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        NN_TRY(find_constants(executable, &built[i], slab, &weights[i]));
    for (size_t i = 0; i < count; i++) {
        if (!weights[i])
            continue;
        NN_TRY(nn_load_weights(executable->device, &built[i], slab, weights[i]));
        built[i].weights = weights[i]->buffer;
        built[i].weights_start = weights[i]->start;
    }
    return NNINFER_OK;
}

static nninfer_status build_kernel(nn_executable *executable, size_t index,
                                   const nn_listener *listener) {
    const nn_plan *plan = &executable->plan;
    const nn_region *region = &plan->regions[index];
    nn_built_kernel *built = &executable->kernels[index];
    nn_cached *cached = NULL;
    nn_text source = {0};
    nninfer_status status = generate(executable, index, false, &source);
    NN_TRY(obtain(executable, &source, status, listener, index, &cached));
    built->source = cached->key;
    built->program = cached->program;
    NN_TRY(load_constants(executable, built, 1, NULL));
    if (plan->persistent) /* one group of it cannot run alone, so it has a self-test instead */
        return NNINFER_OK;
    if (!cached->launches)
        NN_TRY(note_refusal(executable, nn_first_launch(executable->context, plan, region, built,
                                                        &cached->info, &cached->launches)));
    built->info = cached->info;
    return nn_device_context_admit(executable->device, region, cached);
}

/* ---- A chain ---- */

/* Regions of one text get one copy of it. */
static nninfer_status generate_function(nn_executable *executable, size_t index) {
    nn_built_kernel *built = &executable->kernels[index];
    nn_text source = {0};
    nninfer_status status = generate(executable, index, true, &source);
    for (size_t i = index; i-- > 0 && !built->source && status == NNINFER_OK;)
        if (!strcmp(executable->kernels[i].source, nn_text_string(&source)))
            built->source = executable->kernels[i].source;
    if (!built->source && status == NNINFER_OK)
        built->source = nn_arena_string(&executable->arena, nn_text_string(&source));
    nn_text_free(&source);
    return status || built->source ? status : NNINFER_ERROR_MEMORY;
}

static void copy_table(const void *user, void *memory) {
    const nn_chain *chain = user;
    memcpy(memory, chain->entries, chain->entry_words * sizeof *chain->entries);
}

/* It does nothing, and leaves no links, if the regions cannot be a chain. */
static nninfer_status build_chain(nn_executable *executable, const nn_listener *listener) {
    const nn_plan *plan = &executable->plan;
    const nn_region *largest = plan->regions;
    nn_chain *chain = &executable->chain;
    for (size_t i = 0; i < plan->region_count; i++) {
        NN_TRY(generate_function(executable, i));
        largest = plan->regions[i].local_bytes > largest->local_bytes ? &plan->regions[i] : largest;
    }
    if (!nn_chain_fits(plan, executable->kernels))
        return NNINFER_OK;
    nn_slab slab = {0};
    nninfer_status status = load_constants(executable, executable->kernels, plan->region_count,
                                           plan->request.chained ? &slab : NULL);
    nn_buffer_release(&slab.buffer);
    NN_TRY(status);
    NN_TRY(nn_chain_lay_out(&executable->arena, plan, executable->kernels, chain));
    nn_cached *cached = NULL;
    nn_text source = {0};
    nn_chain_write(&source, plan, options_of(executable->device, true), &chain->form);
    NN_TRY(obtain(executable, &source, NNINFER_OK, listener, 0, &cached));
    chain->source = cached->key;
    NN_TRY(nn_buffer_create_filled(executable->context, chain->entry_words * sizeof *chain->entries,
                                   copy_table, chain, &chain->table));
    if (!cached->launches)
        NN_TRY(note_refusal(executable,
                            nn_first_launch_of_chain(executable->context, chain, cached->program,
                                                     &cached->info, &cached->launches)));
    for (nn_built_kernel *built = executable->kernels;
         built < executable->kernels + plan->region_count; built++) {
        built->program = cached->program;
        built->info = cached->info;
        built->info.local_bytes += chain->takes_chip ? chain->form.chip_bytes : 0;
    }
    return nn_device_context_admit(executable->device, largest, cached);
}

nninfer_status nn_executable_build(nn_executable *executable, nn_device_context *device,
                                   const nn_listener *listener) {
    size_t count = nn_kernel_count(&executable->plan);
    drop_held(executable);
    NN_TRY(nn_device_context_open(device, executable->graph));
    executable->device = device;
    executable->context = &device->context;
    executable->faults = executable->refused = false;
    executable->chain = (nn_chain){0};
    executable->host_rows = (size_t)executable->plan.request.rows;
    executable->kernels = NN_NEW(&executable->arena, nn_built_kernel, count);
    executable->held = NN_NEW(&executable->arena, nn_cached *, ENTRIES_OF_A_KERNEL * count);
    nninfer_status status =
        executable->kernels && executable->held ? NNINFER_OK : NNINFER_ERROR_MEMORY;
    if (status == NNINFER_OK && nn_plan_chains(&executable->plan))
        status = build_chain(executable, listener);
    for (size_t i = 0; i < count && status == NNINFER_OK && !executable->chain.link_count; i++)
        status = build_kernel(executable, i, listener);
    if (status == NNINFER_OK && device->cache.revisions)
        status = nn_revisions_load(device->cache.revisions, executable);
    if (status != NNINFER_OK)
        drop_held(executable);
    return status;
}
