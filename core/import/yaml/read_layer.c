/* One entry of `layers`. Its keys come from its type's tables of operands and attributes. */
#include "core/import/yaml/reader.h"
#include "core/ir/settings.h"

const char *const nn_layer_keys[] = {"type", "name", "from", "activation", "strategy", NULL};
const char *const nn_strategy_names[] = {"auto", "fused", "layered", NULL};

/* A layer, or its activation, on its way to being a node. */
typedef struct {
    const nn_yaml *entry; /* a mapping, or a type's name alone */
    const nninfer_layer_type *type;
    const char *prefix; /* of its tensors' names; NULL if the layer has no name */
    const nninfer_value **inputs;
    size_t input_count;
} draft;

static nninfer_status read_type(nn_reader *reader, const char *what, draft *node) {
    const nn_yaml *name = node->entry;
    if (name->kind == NN_YAML_LIST)
        return NN_MISMATCH(reader, name, what, "a mapping or a type's name");
    if (name->kind == NN_YAML_MAPPING)
        name = nn_yaml_get(name, "type");
    if (!name) {
        nn_suggestion suggestion = {.wanted = "type"};
        for (size_t i = 0; i < node->entry->count; i++)
            nn_suggest(&suggestion, node->entry->keys[i]->text);
        if (suggestion.nearest && suggestion.distance <= 2)
            return NN_FAIL_AT(reader, node->entry, "unknown key '%s'; the nearest is 'type'",
                              suggestion.nearest);
        return NN_FAIL_AT(reader, node->entry, "%s needs a `type`", what);
    }
    const char *text = NULL;
    NN_TRY(nn_read_text(reader, name, "type", &text));
    return nn_registry_find(&reader->graph->registry, NULL, text, &node->type);
}

static nninfer_status check_keys(nn_reader *reader, const draft *node, const char *const *common) {
    if (node->entry->kind != NN_YAML_MAPPING)
        return NNINFER_OK;
    size_t room = sizeof nn_layer_keys / sizeof nn_layer_keys[0] + nn_operand_count(node->type) +
                  nn_attribute_count(node->type);
    const char **keys = NN_NEW(&reader->arena, const char *, room), **key = keys;
    if (!keys)
        return NNINFER_ERROR_MEMORY;
    for (const nninfer_attribute *each = nninfer_attributes_of(node->type); each->name; each++)
        *key++ = each->name;
    while (*common)
        *key++ = *common++;
    for (const nninfer_operand *each = nninfer_operands_of(node->type); each->name; each++)
        *key++ = each->name;
    return nn_check_keys(reader, node->entry, node->type->name, keys);
}

/* ---- Attributes ---- */

static nninfer_status read_integers(nn_reader *reader, const nn_yaml *node,
                                    nninfer_setting *setting) {
    int64_t *list = NN_NEW(&reader->arena, int64_t, nn_item_count(node));
    nninfer_size *sizes = NN_NEW(&reader->arena, nninfer_size, nn_item_count(node));
    if (!list || !sizes)
        return NNINFER_ERROR_MEMORY;
    *setting = (nninfer_setting){setting->name, 0, list, nn_item_count(node), sizes};
    for (size_t i = 0; i < setting->length; i++) {
        if (!nn_read_size(reader, nn_item(node, i), &sizes[i]))
            return NN_MISMATCH(reader, nn_item(node, i), setting->name, "whole numbers");
        list[i] = sizes[i].value;
    }
    return NNINFER_OK;
}

static nninfer_status read_setting(nn_reader *reader, const nn_yaml *node,
                                   const nninfer_attribute *attribute, nninfer_setting *setting) {
    bool truth = false;
    int choice = 0;
    setting->name = attribute->name;
    switch (attribute->kind) {
    case NNINFER_ATTRIBUTE_INTS:
        NN_TRY(read_integers(reader, node, setting));
        break;
    case NNINFER_ATTRIBUTE_BOOL:
        NN_TRY(nn_read_bool(reader, node, attribute->name, &truth));
        setting->number = truth;
        break;
    case NNINFER_ATTRIBUTE_CHOICE:
        NN_TRY(nn_read_choice(reader, node, attribute->name, attribute->choices, &choice));
        setting->number = choice;
        break;
    default:
        if (!nn_yaml_real(node, &setting->number))
            return NN_MISMATCH(reader, node, attribute->name, "a number");
    }
    reader->line = node->line;
    return nn_setting_check(attribute, setting);
}

static nninfer_status read_settings(nn_reader *reader, const draft *node,
                                    nninfer_setting **settings) {
    nninfer_setting *next =
        NN_NEW(&reader->arena, nninfer_setting, nn_attribute_count(node->type) + 1);
    if (!next)
        return NNINFER_ERROR_MEMORY;
    *settings = next;
    for (const nninfer_attribute *each = nninfer_attributes_of(node->type); each->name; each++) {
        const nn_yaml *given = nn_yaml_get(node->entry, each->name);
        if (given)
            NN_TRY(read_setting(reader, given, each, next++));
    }
    return NNINFER_OK;
}

/* ---- Operands ---- */

/* An optional weight that a weights file lacks may be mistyped there, so it is an error too. */
static nninfer_status find_weight(nn_reader *reader, const draft *node,
                                  const nninfer_operand *operand, bool required,
                                  const nninfer_value **value) {
    const char *key = operand->name;
    const char *name = nn_reader_format(reader, "%s.%s", node->prefix ? node->prefix : "NAME", key);
    const char *way_out =
        required ? "" : nn_reader_format(reader, "; if it has none, say `%s: false`", key);
    if (!name || !way_out)
        return NNINFER_ERROR_MEMORY;
    reader->line = node->entry->line;
    if (node->prefix)
        NN_TRY(nn_find_value(reader, name, value));
    if (*value || (!required && !reader->weights_count))
        return NNINFER_OK;
    const char *nearest = nn_nearest_tensor(reader, name);
    if (!reader->weights_count)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "it needs `%s:`, or a `weights:` file that holds the tensor '%s'", key,
                       name);
    if (!node->prefix)
        return NN_FAIL(NNINFER_ERROR_MODEL, "it needs `%s:`, or a `name:` to find its tensor by%s",
                       key, way_out);
    return NN_FAIL(NNINFER_ERROR_MODEL, "the weights have no tensor '%s'; the nearest is '%s'%s",
                   name, nearest ? nearest : "", way_out);
}

static nninfer_status read_operand(nn_reader *reader, const draft *node,
                                   const nninfer_operand *operand, const nninfer_value **value) {
    const nn_yaml *given = nn_yaml_get(node->entry, operand->name);
    bool optional = operand->flags & NNINFER_OPERAND_OPTIONAL, present = false;
    if (!given)
        return find_weight(reader, node, operand, !optional, value);
    if (!given->plain || !nn_yaml_bool(given, &present))
        return nn_read_value(reader, given, value);
    if (present)
        return find_weight(reader, node, operand, true, value);
    return optional ? NNINFER_OK
                    : NN_FAIL_AT(reader, given, "%s cannot do without its %s", node->type->name,
                                 operand->name);
}

static nninfer_status read_source(nn_reader *reader, const nn_yaml *from, size_t index,
                                  const nninfer_value **value) {
    const nn_yaml *item = nn_item(from, index);
    return nn_yaml_is_null(item) ? NNINFER_OK : nn_read_source(reader, item, value);
}

/* `from` fills the operands that are no weights and have no key of their own. Without it, the
 * value before the layer fills the first of them. */
static nninfer_status read_inputs(nn_reader *reader, draft *node, const nn_yaml *from) {
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    size_t count = nn_operand_count(node->type), sources = nn_item_count(from), taken = 0;
    node->inputs = NN_NEW(&reader->arena, const nninfer_value *, count + sources);
    if (!node->inputs)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (nn_yaml_get(node->entry, operands[i].name) ||
            (operands[i].flags & NNINFER_OPERAND_WEIGHT)) {
            NN_TRY(read_operand(reader, node, &operands[i], &node->inputs[i]));
        } else if (from && taken < sources) {
            NN_TRY(read_source(reader, from, taken++, &node->inputs[i]));
        } else if (operands[i].flags & NNINFER_OPERAND_OPTIONAL) {
            continue;
        } else if (from || taken++) {
            return NN_FAIL_AT(reader, node->entry,
                              "%s lacks its input '%s': list it in `from`, or give `%s:`",
                              node->type->name, operands[i].name, operands[i].name);
        } else if (reader->previous) {
            node->inputs[i] = reader->previous;
        } else {
            return NN_FAIL_AT(reader, node->entry,
                              "the model has several inputs, so its first layer needs `from`");
        }
    }
    bool open_ended =
        node->type->map.associative || (operands[count - 1].flags & NNINFER_OPERAND_REPEATED);
    if (from && taken < sources && !open_ended)
        return NN_FAIL_AT(reader, from, "`from` lists %zu values, but %s takes %zu here", sources,
                          node->type->name, taken);
    for (node->input_count = count; taken < sources; taken++)
        NN_TRY(nn_read_source(reader, nn_item(from, taken), &node->inputs[node->input_count++]));
    return NNINFER_OK;
}

/* ---- The layer ---- */

static nninfer_status add_node(nn_reader *reader, draft *node, const nn_yaml *from) {
    nninfer_setting *settings = NULL;
    NN_TRY(read_settings(reader, node, &settings));
    NN_TRY(read_inputs(reader, node, from));
    reader->line = node->entry->line;
    const char *type = nn_registry_name(&reader->graph->registry, node->type);
    reader->previous =
        nninfer_add_node(reader->graph, type, node->inputs, node->input_count, settings);
    return reader->graph->status;
}

static nninfer_status add_activation(nn_reader *reader, const nn_yaml *entry, const char *layer) {
    draft node = {.entry = entry};
    node.prefix = layer ? nn_reader_format(reader, "%s.activation", layer) : NULL;
    if (layer && !node.prefix)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(read_type(reader, "an activation", &node));
    if (nn_result_count(node.type) > 1)
        return NN_FAIL_AT(reader, entry, "%s has several outputs, so it cannot be an activation",
                          node.type->name);
    NN_TRY(check_keys(reader, &node, (const char *const[]){"type", NULL}));
    return add_node(reader, &node, NULL);
}

static nninfer_status begin_layer(nn_reader *reader, draft *node, size_t position) {
    const nn_yaml *name = nn_optional(node->entry, "name");
    if (name)
        NN_TRY(nn_read_text(reader, name, "name", &node->prefix));
    reader->layer = node->prefix;
    NN_TRY(read_type(reader, "a layer", node));
    if (!name)
        reader->layer = nn_reader_format(reader, "%s_%zu", node->type->name, position);
    if (!reader->layer)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(check_keys(reader, node, nn_layer_keys));
    const nn_yaml *pinned = nn_optional(node->entry, "strategy");
    int strategy = NNINFER_STRATEGY_AUTO;
    if (pinned)
        NN_TRY(nn_read_choice(reader, pinned, "strategy", nn_strategy_names, &strategy));
    nninfer_begin_layer(reader->graph, reader->layer, (nninfer_strategy)strategy);
    return reader->graph->status;
}

/* The first is the layer itself, after its activation; the others are LAYER.RESULT. */
static nninfer_status name_results(nn_reader *reader, const draft *node,
                                   const nninfer_value *first) {
    reader->result_count = nn_result_count(node->type);
    for (size_t i = 0; i < reader->result_count; i++) {
        nn_named_value *result = &reader->results[i];
        *result = (nn_named_value){reader->layer, reader->previous};
        if (i > 0)
            *result = (nn_named_value){nn_reader_format(reader, "%s.%s", reader->layer,
                                                        nninfer_results_of(node->type)[i].name),
                                       nninfer_output_of(first, i)};
        if (!result->name)
            return NNINFER_ERROR_MEMORY;
        if (!node->prefix)
            continue;
        nn_yaml name = {.text = result->name, .line = nn_yaml_get(node->entry, "name")->line};
        NN_TRY(nn_define(reader, &name, result->value));
    }
    return NNINFER_OK;
}

nninfer_status nn_read_layer(nn_reader *reader, const nn_yaml *layer, size_t position) {
    draft node = {.entry = layer};
    NN_TRY(begin_layer(reader, &node, position));
    NN_TRY(add_node(reader, &node, nn_optional(layer, "from")));
    const nninfer_value *first = reader->previous;
    const nn_yaml *activation = nn_optional(layer, "activation");
    if (activation)
        NN_TRY(add_activation(reader, activation, node.prefix));
    NN_TRY(name_results(reader, &node, first));
    reader->layer = NULL;
    return NNINFER_OK;
}
