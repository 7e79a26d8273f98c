#include "core/compile/weights.h"

#include "core/base/error.h"
#include "core/ir/constant.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A place in a slab is a uint of a chain's table. */
enum { MAX_SLAB_BYTES = 1 << 30, SLAB_ALIGNMENT = 128 };

static void describe_constant(const nninfer_value *value, nn_text *text) {
    nn_key key = value && value->data ? nn_constant_key(value) : (nn_key){0};
    nn_text_printf(text, " %" PRIx64 ":%" PRIx64, key.low, key.high);
}

/* All that a packed layout may follow from, so that graphs for other lengths find it too. */
static void describe_packing(const nn_constant *constant, nn_text *key) {
    const nninfer_node *node = constant->node;
    const nn_choice *choice = constant->choice;
    /* Stages that share their `pack` share weights, under the name of the first. */
    const nninfer_stage *const *packer = node->type->stages;
    while ((*packer)->pack != choice->stage->pack)
        packer++;
    nn_text_printf(key, " %s %d %s %zu", node->type->name,
                   node->type == nninfer_builtin_type(node->type->name), (*packer)->name,
                   constant->input);
    for (size_t i = 0; i < node->input_count; i++)
        describe_constant(node->inputs[i], key);
    for (const nninfer_setting *setting = node->settings; setting->name; setting++) {
        nn_text_printf(key, " %a", setting->number);
        for (size_t i = 0; i < setting->length; i++)
            nn_text_printf(key, ",%" PRId64, setting->list[i]);
    }
    for (size_t i = 0; i < NNINFER_MAX_KNOBS; i++)
        if (choice->stage->layout_knobs >> i & 1)
            nn_text_printf(key, " %" PRId64, choice->plan.knobs[i]);
}

static void describe_weights(const nn_kernel *kernel, nn_text *key) {
    const nn_constant *end = kernel->constants + kernel->constant_count;
    for (const nn_constant *constant = kernel->constants; constant < end; constant++) {
        nn_text_printf(key, "\n%zu", constant->bytes);
        describe_constant(constant->value, key);
        if (constant->node)
            describe_packing(constant, key);
    }
}

nninfer_status nn_name_weights(const nn_device_context *device, const nn_built_kernel *built,
                               nn_entry_name *name) {
    nn_text key = {0};
    describe_weights(&built->kernel, &key);
    *name = nn_entry_within(nn_entry_for(&device->device->info, "weights", built->source),
                            nn_text_string(&key));
    nninfer_status status = nn_text_status(&key);
    nn_text_free(&key);
    return status;
}

/* From the model's bundle, if that has them. */
static nninfer_status fill(const nn_device_context *device, const nn_built_kernel *built,
                           void *memory) {
    const nn_bundle *bundle = device->settings->programs->bundle;
    nn_entry_name name = {0};
    nn_file ready = {0};
    if (nn_bundle_was_read(bundle)) {
        NN_TRY(nn_name_weights(device, built, &name));
        nn_archive_find(&bundle->archive, name, &ready);
    }
    return ready.size == built->kernel.weight_bytes && !nn_file_read(&ready, 0, memory, ready.size)
               ? NNINFER_OK
               : nn_kernel_pack(&built->kernel, memory);
}

typedef struct {
    const nn_device_context *device;
    const nn_built_kernel *built;
    nninfer_status *status;
} packing;

static void pack(const void *user, void *memory) {
    const packing *job = user;
    *job->status = job->device ? fill(job->device, job->built, memory)
                               : nn_kernel_pack(&job->built->kernel, memory);
}

/* With no `device`, it looks in no bundle, whose weights are those that were loaded. */
static nninfer_status create_packed(const nn_context *context, const nn_device_context *device,
                                    const nn_built_kernel *built, cl_mem *buffer) {
    nninfer_status packed = NNINFER_OK;
    NN_TRY(nn_buffer_create_filled(context, built->kernel.weight_bytes, pack,
                                   &(packing){device, built, &packed}, buffer));
    if (packed != NNINFER_OK)
        nn_buffer_release(buffer);
    return packed;
}

static size_t slab_bytes(const nn_kernel *kernel) {
    return (size_t)nninfer_round_up((int64_t)kernel->weight_bytes, SLAB_ALIGNMENT);
}

/* A stage's `pack` may read any constant of its node. */
static const nninfer_value *const *sources_of(const nn_constant *constant, size_t *count) {
    *count = constant->node ? constant->node->input_count : 1;
    return constant->node ? constant->node->inputs : &constant->value;
}

static bool may_be_replaced(const nn_kernel *kernel) {
    for (size_t i = 0, count = 0; i < kernel->constant_count; i++) {
        const nninfer_value *const *sources = sources_of(&kernel->constants[i], &count);
        for (size_t k = 0; k < count; k++)
            if (nninfer_is_replaceable(sources[k]))
                return true;
    }
    return false;
}

nninfer_status nn_find_weights(nn_device_context *device, const nn_kernel *kernel, nn_slab *slab,
                               nn_cached **entry) {
    nn_text key = {0};
    slab = may_be_replaced(kernel) ? NULL : slab;
    nn_text_append(&key, slab ? "in a slab" : "");
    describe_weights(kernel, &key);
    nn_cached *cached = *entry =
        key.failed ? NULL : nn_device_cache_take(&device->cache, nn_text_string(&key));
    nn_text_free(&key);
    if (!cached)
        return NN_OUT_OF_MEMORY();
    if (slab && cached->users == 1)
        slab->wanted += slab_bytes(kernel);
    return NNINFER_OK;
}

static nninfer_status put_in_slab(nn_device_context *device, const nn_built_kernel *built,
                                  nn_slab *slab, nn_cached *entry) {
    const nn_kernel *kernel = &built->kernel;
    size_t bytes = slab_bytes(kernel);
    if (slab->used + bytes > slab->bytes) {
        nn_buffer_release(&slab->buffer);
        int64_t most = nninfer_min(device->limits.max_buffer_bytes, MAX_SLAB_BYTES);
        slab->bytes = (size_t)nninfer_max(nninfer_min((int64_t)slab->wanted, most), (int64_t)bytes);
        slab->used = 0;
        NN_TRY(nn_buffer_create(&device->context, slab->bytes, &slab->buffer));
    }
    void *packed = malloc(kernel->weight_bytes);
    nninfer_status status = packed ? fill(device, built, packed) : NN_OUT_OF_MEMORY();
    nn_queue queue = {device->context.queue};
    if (status == NNINFER_OK)
        status = nn_queue_end(&queue, nn_buffer_write(&queue, slab->buffer, slab->used,
                                                      kernel->weight_bytes, packed));
    free(packed);
    NN_TRY(status);
    NN_TRY(nn_buffer_retain(slab->buffer, &entry->buffer));
    entry->start = slab->used;
    slab->used += bytes;
    slab->wanted -= bytes;
    return NNINFER_OK;
}

nninfer_status nn_load_weights(nn_device_context *device, const nn_built_kernel *built,
                               nn_slab *slab, nn_cached *entry) {
    const nn_kernel *kernel = &built->kernel;
    if (entry->buffer)
        return NNINFER_OK;
    for (const nn_constant *constant = kernel->constants;
         constant < kernel->constants + kernel->constant_count; constant++)
        if (constant->node)
            NN_TRY(nn_packings_add(&entry->arena, nn_packing_of(constant->node, constant->choice),
                                   &entry->packings));
    if (slab && !may_be_replaced(kernel))
        return put_in_slab(device, built, slab, entry);
    return create_packed(&device->context, device, built, &entry->buffer);
}

nninfer_status nn_weights_since(nn_replay *replay, const nn_kernel *kernel, uint64_t *since) {
    for (size_t i = 0, count = 0; i < kernel->constant_count; i++) {
        const nninfer_value *const *sources = sources_of(&kernel->constants[i], &count);
        for (size_t k = 0; k < count; k++)
            NN_TRY(nn_replay_since(replay, sources[k], since));
    }
    return NNINFER_OK;
}

nninfer_status nn_load_revised_weights(const nn_context *context, nn_replay *replay,
                                       const nn_kernel *kernel, cl_mem *buffer) {
    nn_built_kernel revised = {*kernel};
    nn_constant *constants = revised.kernel.constants =
        nn_arena_copy(&replay->arena, kernel->constants, kernel->constant_count, sizeof *constants);
    if (!constants)
        return NNINFER_ERROR_MEMORY;
    for (nn_constant *each = constants; each < constants + kernel->constant_count; each++)
        NN_TRY(each->node ? nn_replay_node(replay, &each->node)
                          : nn_replay_value(replay, &each->value));
    return create_packed(context, NULL, &revised, buffer);
}

static void copy_large_constant(const void *large, void *memory) {
    memcpy(memory, ((const nninfer_value *)large)->data, nn_value_bytes(large));
}

/* Kernels that are shaped for a CPU read it where the model holds it. */
nninfer_status nn_load_large_constant(nn_device_context *device, const nninfer_value *large,
                                      nn_cached **entry) {
    char key[64];
    size_t bytes = nn_value_bytes(large);
    nn_key name = nn_constant_key(large);
    nn_format(key, sizeof key, "constant %" PRIx64 ":%" PRIx64, name.low, name.high);
    *entry = nn_device_cache_take(&device->cache, key);
    if (!*entry)
        return NNINFER_ERROR_MEMORY;
    cl_mem *buffer = &(*entry)->buffer;
    if (*buffer)
        return NNINFER_OK;
    return device->limits.target.cooperative
               ? nn_buffer_create_filled(&device->context, bytes, copy_large_constant, large,
                                         buffer)
               : nn_buffer_wrap(&device->context, large->data, bytes, true, false, buffer);
}
