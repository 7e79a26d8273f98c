#include "core/ir/recipe.h"

#include "core/base/error.h"
#include "core/ir/graph.h"
#include "core/ir/reference.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

nn_key nn_key_extend(nn_key key, const void *data, size_t bytes) {
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    const uint64_t both[] = {key.low, key.high, hash.low64, hash.high64};
    hash = XXH3_128bits(both, sizeof both);
    return (nn_key){hash.low64, hash.high64};
}

nn_key nn_key_with_shape(nn_key key, const nninfer_shape *shape) {
    return nn_key_extend(key, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
}

nn_recipe *nn_recipe_make(const nninfer_node *node, size_t output) {
    size_t tensors = node->input_count + node->output_count, settings = 0, items = 0;
    for (; node->settings[settings].name; settings++)
        items += node->settings[settings].length;
    nn_recipe *recipe =
        calloc(1, sizeof *recipe + tensors * sizeof(nn_recipe_tensor) +
                      (settings + 1) * sizeof(nninfer_setting) + items * sizeof(int64_t));
    if (!recipe)
        return NULL;
    *recipe = (nn_recipe){node->type, (nninfer_setting *)(recipe->tensors + tensors),
                          node->input_count, node->output_count, output};
    for (size_t i = 0; i < tensors; i++) {
        const nninfer_value *value =
            i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
        if (value)
            recipe->tensors[i] = (nn_recipe_tensor){
                value->type, value->shape, i < node->input_count ? nn_value_of(value)->blob : NULL};
    }
    int64_t *list = (int64_t *)(recipe->settings + settings + 1);
    for (size_t i = 0; i < settings; i++) {
        const nninfer_setting *from = &node->settings[i];
        recipe->settings[i] = (nninfer_setting){from->name, from->number, .length = from->length};
        if (from->list)
            recipe->settings[i].list = memcpy(list, from->list, from->length * sizeof *list);
        list += from->length;
    }
    return recipe;
}

nn_key nn_recipe_digest(const nn_recipe *recipe) {
    const nninfer_layer_type *type = recipe->type;
    /* A plugin may have a built-in's name. */
    nn_key key = {recipe->output, type == nninfer_builtin_type(type->name)};
    key = nn_key_extend(key, type->name, strlen(type->name));
    for (const nninfer_setting *setting = recipe->settings; setting->name; setting++) {
        key = nn_key_extend(key, &setting->number, sizeof setting->number);
        key = nn_key_extend(key, setting->list, setting->length * sizeof *setting->list);
    }
    for (size_t i = 0; i < recipe->input_count; i++)
        key = nn_key_with_shape(key, &recipe->tensors[i].shape);
    return key;
}

static nninfer_status run(nn_arena *arena, const nn_recipe *recipe, const void *const *inputs,
                          void *output) {
    size_t count = recipe->input_count + recipe->output_count;
    nn_value *values = NN_NEW(arena, nn_value, count);
    const nninfer_value **tensors = NN_NEW(arena, const nninfer_value *, count);
    if (!values || !tensors)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const nn_recipe_tensor *tensor = &recipe->tensors[i];
        bool input = i < recipe->input_count;
        values[i].base =
            (nninfer_value){tensor->type, tensor->shape, nninfer_shape_count(&tensor->shape),
                            input ? inputs[i] : NULL};
        tensors[i] = input && !tensor->blob ? NULL : &values[i].base;
    }
    const nninfer_node node = {.type = recipe->type,
                               .inputs = tensors,
                               .input_count = recipe->input_count,
                               .settings = recipe->settings,
                               .output = tensors[recipe->input_count],
                               .outputs = tensors + recipe->input_count,
                               .output_count = recipe->output_count};
    void *outputs[NNINFER_MAX_RESULTS];
    for (size_t i = 0; i < node.output_count; i++) {
        outputs[i] = i == recipe->output
                         ? output
                         : nn_arena_alloc(arena, 1, nn_value_bytes(node.outputs[i]));
        if (!outputs[i])
            return NNINFER_ERROR_MEMORY;
    }
    return nn_reference_of_node(&node, inputs, outputs);
}

nninfer_status nn_recipe_run(const nn_recipe *recipe, const void *const *inputs, void *output) {
    nn_arena arena = {0};
    nninfer_status status = run(&arena, recipe, inputs, output);
    nn_arena_free(&arena);
    return status;
}
