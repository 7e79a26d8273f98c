#include "core/ir/settings.h"

#include "core/base/error.h"
#include "core/ir/registry.h"

#include <math.h>
#include <string.h>

static nninfer_status check_number(const nninfer_attribute *attribute, double number) {
    double min = attribute->min, max = attribute->max;
    if (attribute->kind == NNINFER_ATTRIBUTE_BOOL) {
        max = 1;
    } else if (attribute->kind == NNINFER_ATTRIBUTE_CHOICE) {
        for (size_t i = 0; attribute->choices[i]; i++)
            max = (double)i;
    } else if (min == 0 && max == 0) {
        max = attribute->kind == NNINFER_ATTRIBUTE_INT ? 0x1p53 : INFINITY;
        min = -max;
    }
    if (!(number >= min && number <= max))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s is %.10g, but must be from %.10g to %.10g",
                       attribute->name, number, min, max);
    if (attribute->kind != NNINFER_ATTRIBUTE_FLOAT && number != floor(number))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s is %.10g, but must be a whole number",
                       attribute->name, number);
    return NNINFER_OK;
}

nninfer_status nn_setting_check(const nninfer_attribute *attribute,
                                const nninfer_setting *setting) {
    if (attribute->kind != NNINFER_ATTRIBUTE_INTS)
        return setting->list
                   ? NN_FAIL(NNINFER_ERROR_MODEL, "%s is one value, not a list", attribute->name)
                   : check_number(attribute, setting->number);
    if (!setting->list && (setting->length || setting->number != 0))
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s must be a list of integers", attribute->name);
    for (size_t i = 0; i < setting->length; i++)
        NN_TRY(check_number(attribute, (double)setting->list[i]));
    return NNINFER_OK;
}

/* An attribute that was not made for open sizes gets their numbers alone. */
static nninfer_status list_sizes(nn_arena *arena, const nninfer_attribute *attribute,
                                 nninfer_setting *setting) {
    int64_t *list = NN_NEW(arena, int64_t, setting->length + 1);
    const nninfer_size *sizes = setting->sizes;
    setting->sizes = nn_arena_copy(arena, sizes, setting->length, sizeof *sizes);
    if (!list || !setting->sizes)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < setting->length; i++)
        list[i] = attribute->takes_sizes ? sizes[i].value : nninfer_size_fix(sizes[i]);
    setting->list = list;
    setting->sizes = attribute->takes_sizes ? setting->sizes : NULL;
    return NNINFER_OK;
}

static nninfer_status apply(nn_arena *arena, const nninfer_layer_type *type,
                            const nninfer_setting *given, nninfer_setting *settings) {
    const nninfer_attribute *attributes = nninfer_attributes_of(type);
    size_t i = 0;
    while (attributes[i].name && strcmp(attributes[i].name, given->name) != 0)
        i++;
    if (!attributes[i].name)
        return NN_FAIL(NNINFER_ERROR_MODEL, "%s has no attribute '%s'", type->name, given->name);
    if (given->sizes) {
        settings[i] = (nninfer_setting){attributes[i].name, .length = given->length, given->sizes};
        NN_TRY(list_sizes(arena, &attributes[i], &settings[i]));
        return nn_setting_check(&attributes[i], &settings[i]);
    }
    NN_TRY(nn_setting_check(&attributes[i], given));
    settings[i] = (nninfer_setting){.name = attributes[i].name, .number = given->number};
    if (attributes[i].kind != NNINFER_ATTRIBUTE_INTS)
        return NNINFER_OK;
    settings[i].list = nn_arena_copy(arena, given->list, given->length, sizeof *given->list);
    settings[i].length = given->length;
    return settings[i].list ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

nninfer_status nn_settings_resolve(nn_arena *arena, const nninfer_layer_type *type,
                                   const nninfer_setting *given, const nninfer_setting **resolved) {
    const nninfer_attribute *attributes = nninfer_attributes_of(type);
    size_t count = nn_attribute_count(type);
    nninfer_setting *settings = NN_NEW(arena, nninfer_setting, count + 1);
    if (!settings)
        return NNINFER_ERROR_MEMORY;
    for (; given && given->name; given++)
        NN_TRY(apply(arena, type, given, settings));
    for (size_t i = 0; i < count; i++) {
        if (settings[i].name)
            continue;
        if (attributes[i].required)
            return NN_FAIL(NNINFER_ERROR_MODEL, "%s needs '%s': %s", type->name, attributes[i].name,
                           attributes[i].help ? attributes[i].help : "it has no default");
        settings[i] = (nninfer_setting){.name = attributes[i].name, .number = attributes[i].preset};
    }
    *resolved = settings;
    return NNINFER_OK;
}
