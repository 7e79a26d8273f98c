/* Building a plan's kernels and weights. Regions and plans that need the same ones share them. */
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/exec/engine.h"

#include <inttypes.h>
#include <string.h>

/* A program under its source, or weights under a description of their layout. */
struct nn_shared {
    struct nn_shared *next;
    const char *key;
    cl_program program;
    nn_cl_kernel_info facts;
    bool launches;
    cl_mem weights;
};

static struct nn_shared *share(nn_engine *engine, nn_candidate *candidate, const char *key) {
    for (struct nn_shared *shared = candidate->shared; shared; shared = shared->next)
        if (!strcmp(shared->key, key))
            return shared;
    struct nn_shared *shared = NN_NEW(&engine->arena, struct nn_shared, 1);
    key = nn_arena_string(&engine->arena, key);
    if (!shared || !key)
        return NULL;
    *shared = (struct nn_shared){.next = candidate->shared, .key = key};
    return candidate->shared = shared;
}

static bool streams_weights(const nninfer_graph *graph) {
    enum { MAX_CACHED_BYTES = 32 << 20 };
    size_t bytes = 0;
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->base.data && graph->values[i]->base.uses)
            bytes += nn_value_bytes(&graph->values[i]->base);
    return bytes > MAX_CACHED_BYTES;
}

nninfer_status nn_candidate_open(const nn_engine *engine, nn_candidate *candidate) {
    if (candidate->context.handle)
        return NNINFER_OK;
    candidate->context = (nn_context){.device = candidate->device,
                                      .cache_dir = engine->cache_dir,
                                      .logger = engine->logger,
                                      .streams_weights = streams_weights(&engine->model->graph)};
    return nn_context_open(&candidate->context, engine->queue);
}

static bool uses_buffer(const nn_dispatch *dispatch, cl_mem buffer) {
    bool uses = dispatch->weights == buffer;
    for (size_t i = 0; i < dispatch->kernel.table_count; i++)
        uses |= dispatch->tables[i] == buffer;
    return uses;
}

void nn_candidate_trim(nn_candidate *candidate, const nn_compiled *const *kept, size_t count) {
    for (struct nn_shared *shared = candidate->shared; shared; shared = shared->next) {
        bool used = false;
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < kept[i]->plan.region_count; k++)
                used |= uses_buffer(&kept[i]->dispatches[k], shared->weights);
        if (!used)
            nn_buffer_release(&shared->weights);
    }
}

void nn_candidate_unload(nn_candidate *candidate) {
    for (struct nn_shared *shared = candidate->shared; shared; shared = shared->next) {
        nn_program_release(shared->program);
        nn_buffer_release(&shared->weights);
    }
    candidate->shared = NULL;
}

static nninfer_status check_limits(const nn_engine *engine, nn_candidate *candidate,
                                   const nn_region *region, const struct nn_shared *shared) {
    int64_t group_limit = shared->launches ? region->items : (int64_t)shared->facts.group_limit;
    if (engine->overrides.built_limit)
        group_limit = nninfer_min(group_limit, engine->overrides.built_limit);
    int64_t excess =
        (int64_t)shared->facts.local_bytes - (int64_t)nn_local_limit(&candidate->context);
    if (group_limit >= region->items && excess <= 0)
        return NNINFER_OK;
    if (group_limit == 0 || excess > region->local_bytes)
        return NN_FAIL(NNINFER_ERROR_DEVICE, "the device cannot run even the smallest kernel");
    if (excess > 0)
        candidate->limits.max_local_bytes = region->local_bytes - excess;
    else
        candidate->limits.max_items = (int)group_limit;
    return NN_FAIL(NNINFER_ERROR_PLAN, "a built kernel exceeds the device's limits");
}

static void pack(const void *kernel, void *memory) { nn_kernel_pack(kernel, memory); }

nninfer_status nn_send_weights(const nn_context *context, const nn_kernel *kernel,
                               cl_mem *weights) {
    size_t bytes = kernel->weight_bytes ? kernel->weight_bytes : 1;
    return nn_buffer_create_filled(context, bytes, pack, kernel, weights);
}

/* All that a packed layout may follow from, so that graphs for other lengths find it too. */
static void describe_packing(const nn_constant *constant, nn_text *key) {
    const nninfer_node *node = constant->node;
    const nn_choice *choice = constant->choice;
    nn_text_printf(key, " %s %" PRIxPTR " %zu %s", node->type->name, (uintptr_t)choice->stage->pack,
                   constant->input, nninfer_shape_text(&constant->value->shape).text);
    for (size_t i = 0; i < node->input_count; i++)
        nn_text_printf(key, " %p", node->inputs[i] ? node->inputs[i]->data : NULL);
    for (const nninfer_setting *setting = node->settings; setting->name; setting++) {
        nn_text_printf(key, " %a", setting->number);
        for (size_t i = 0; i < setting->length; i++)
            nn_text_printf(key, ",%" PRId64, setting->list[i]);
    }
    for (size_t i = 0; i < NNINFER_MAX_KNOBS; i++)
        if (choice->stage->layout_knobs >> i & 1)
            nn_text_printf(key, " %" PRId64, choice->plan.knobs[i]);
}

static nninfer_status load_weights(nn_engine *engine, nn_candidate *candidate,
                                   nn_dispatch *dispatch) {
    const nn_kernel *kernel = &dispatch->kernel;
    if (kernel->weight_bytes == 0)
        return NNINFER_OK;
    nn_text key = {0};
    for (const nn_constant *constant = kernel->constants;
         constant < kernel->constants + kernel->constant_count; constant++) {
        nn_text_printf(&key, "\n%p %zu", constant->value->data, constant->bytes);
        if (constant->node)
            describe_packing(constant, &key);
    }
    struct nn_shared *shared = key.failed ? NULL : share(engine, candidate, nn_text_string(&key));
    nn_text_free(&key);
    if (!shared)
        return NN_OUT_OF_MEMORY();
    if (!shared->weights)
        NN_TRY(nn_send_weights(&candidate->context, kernel, &shared->weights));
    dispatch->weights = shared->weights;
    return NNINFER_OK;
}

static void copy_table(const void *table, void *memory) {
    memcpy(memory, ((const nninfer_value *)table)->data, nn_value_bytes(table));
}

/* Kernels that are shaped for a CPU read a table where the model holds it. */
static nninfer_status load_table(nn_engine *engine, nn_candidate *candidate,
                                 const nninfer_value *table, cl_mem *buffer) {
    char key[64];
    size_t bytes = nn_value_bytes(table);
    nn_format(key, sizeof key, "table %p %zu", table->data, bytes);
    struct nn_shared *shared = share(engine, candidate, key);
    if (!shared)
        return NNINFER_ERROR_MEMORY;
    if (!shared->weights)
        NN_TRY(candidate->limits.target.cooperative
                   ? nn_buffer_create_filled(&candidate->context, bytes, copy_table, table,
                                             &shared->weights)
                   : nn_buffer_wrap(&candidate->context, table->data, bytes, true, false,
                                    &shared->weights));
    *buffer = shared->weights;
    return NNINFER_OK;
}

/* The source is kept once, however many regions and plans have it. */
static nninfer_status generate(nn_engine *engine, nn_candidate *candidate, const nn_plan *plan,
                               size_t index, nn_kernel *kernel, struct nn_shared **shared) {
    nn_arena work = {0};
    nn_kernel_options options = {.matrix_unit = candidate->units.warp,
                                 .warpgroup_unit = candidate->units.warpgroup,
                                 .poison = engine->overrides.guard,
                                 .inline_words = index ? 0 : nn_inline_words(plan)};
    nninfer_status status = nn_kernel_generate(&work, &plan->regions[index],
                                               &plan->request.limits.target, options, kernel);
    if (status == NNINFER_OK) {
        *shared = share(engine, candidate, kernel->source);
        kernel->source = *shared ? (*shared)->key : NULL;
        kernel->constants = nn_arena_copy(&engine->arena, kernel->constants, kernel->constant_count,
                                          sizeof(nn_constant));
        nn_signature *signature = &kernel->signature;
        signature->arguments = nn_arena_copy(&engine->arena, signature->arguments, signature->count,
                                             sizeof(nn_argument));
        status = *shared && kernel->constants && signature->arguments ? NNINFER_OK
                                                                      : NNINFER_ERROR_MEMORY;
    }
    nn_arena_free(&work);
    return status;
}

static nninfer_status compile_region(nn_engine *engine, nn_candidate *candidate,
                                     const nn_listener *listener, nn_compiled *compiled,
                                     size_t index) {
    const nn_plan *plan = &compiled->plan;
    const nn_region *region = &plan->regions[index];
    nn_dispatch *dispatch = &compiled->dispatches[index];
    struct nn_shared *shared = NULL;
    NN_TRY(generate(engine, candidate, plan, index, &dispatch->kernel, &shared));
    nninfer_event event = {.kind = NNINFER_EVENT_COMPILE,
                           .name = engine->model->graph.layers[region->steps->layer].name,
                           .index = index,
                           .count = plan->region_count};
    if (!shared->program)
        NN_TRY(
            nn_program_obtain(&candidate->context, shared->key, listener, event, &shared->program));
    for (size_t i = 0; i < dispatch->kernel.table_count; i++)
        NN_TRY(load_table(engine, candidate, dispatch->kernel.tables[i], &dispatch->tables[i]));
    NN_TRY(load_weights(engine, candidate, dispatch));
    dispatch->program = shared->program;
    if (!shared->launches)
        NN_TRY(nn_first_launch(&candidate->context, plan, region, dispatch, &shared->facts,
                               &shared->launches));
    dispatch->facts = shared->facts;
    compiled->faults |= (dispatch->kernel.signature.kinds & NN_ARG_FAULT) != 0;
    return check_limits(engine, candidate, region, shared);
}

/* A plan that fails takes the weights that it brought off the device again. */
static nninfer_status compile_regions(nn_engine *engine, nn_candidate *candidate,
                                      const nn_listener *listener, nn_compiled *compiled) {
    const struct nn_shared *earlier = candidate->shared;
    nninfer_status status = NNINFER_OK;
    for (size_t i = 0; i < compiled->plan.region_count && status == NNINFER_OK; i++)
        status = compile_region(engine, candidate, listener, compiled, i);
    for (struct nn_shared *added = candidate->shared; status && added != earlier;
         added = added->next)
        nn_buffer_release(&added->weights);
    return status;
}

nninfer_status nn_compile(nn_engine *engine, nn_candidate *candidate, const nn_listener *listener,
                          nn_compiled *compiled) {
    NN_TRY(nn_candidate_open(engine, candidate));
    compiled->context = &candidate->context;
    compiled->host_rows = (size_t)compiled->plan.request.rows;
    compiled->dispatches = NN_NEW(&engine->arena, nn_dispatch, compiled->plan.region_count);
    if (!compiled->dispatches)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(compile_regions(engine, candidate, listener, compiled));
    for (size_t i = 0; i < compiled->plan.region_count && engine != engine->root; i++)
        NN_TRY(nn_packings_add(&engine->arena, &compiled->plan.regions[i], &candidate->packings));
    return NNINFER_OK;
}
