#include "core/compile/weights.h"

#include "core/base/error.h"
#include "core/ir/constant.h"

#include <inttypes.h>
#include <string.h>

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

typedef struct {
    const nn_kernel *kernel;
    nninfer_status *status;
} packing;

static void pack(const void *user, void *memory) {
    const packing *job = user;
    *job->status = nn_kernel_pack(job->kernel, memory);
}

nninfer_status nn_load_weights(nn_device_context *device, const nn_kernel *kernel,
                               nn_cached **entry) {
    const nn_constant *end = kernel->constants + kernel->constant_count;
    nn_text key = {0};
    for (const nn_constant *constant = kernel->constants; constant < end; constant++) {
        nn_text_printf(&key, "\n%zu", constant->bytes);
        describe_constant(constant->value, &key);
        if (constant->node)
            describe_packing(constant, &key);
    }
    nn_cached *cached = *entry =
        key.failed ? NULL : nn_device_cache_take(&device->cache, nn_text_string(&key));
    nn_text_free(&key);
    if (!cached)
        return NN_OUT_OF_MEMORY();
    if (cached->buffer)
        return NNINFER_OK;
    for (const nn_constant *constant = kernel->constants; constant < end; constant++)
        if (constant->node)
            NN_TRY(nn_packings_add(&cached->arena, nn_packing_of(constant->node, constant->choice),
                                   &cached->packings));
    nninfer_status packed = NNINFER_OK;
    NN_TRY(nn_buffer_create_filled(&device->context, kernel->weight_bytes, pack,
                                   &(packing){kernel, &packed}, &cached->buffer));
    if (packed != NNINFER_OK)
        nn_buffer_release(&cached->buffer);
    return packed;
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
