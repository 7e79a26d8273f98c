/* What an attention node's shapes and settings come to. */
#include "layers/attention/attention.h"

#include <math.h>

static int64_t setting_or(const nninfer_node *node, int index, int64_t preset) {
    return node->settings[index].number != 0 ? (int64_t)node->settings[index].number : preset;
}

attention_sizes attention_sizes_of(const nninfer_node *node) {
    const nninfer_shape *shape = &node->inputs[QUERY]->shape;
    int rank = shape->rank;
    bool packed = !node->inputs[KEY];
    attention_sizes sizes = {.stacks = nninfer_shape_span(shape, 0, rank - 2),
                             .heads = setting_or(node, HEADS, 1),
                             .queries = shape->dims[rank - 2],
                             .keys =
                                 node->inputs[attention_source(node, KEY)]->shape.dims[rank - 2],
                             .scores = *shape};
    sizes.kv_heads = setting_or(node, KV_HEADS, sizes.heads);
    sizes.head_size = setting_or(
        node, HEAD_SIZE, shape->dims[rank - 1] / (sizes.heads + (packed ? 2 * sizes.kv_heads : 0)));
    sizes.value_size =
        setting_or(node, VALUE_SIZE,
                   packed ? sizes.head_size : nninfer_width(node->inputs[VALUE]) / sizes.kv_heads);
    sizes.columns[KEY] = packed ? sizes.heads * sizes.head_size : 0;
    sizes.columns[VALUE] = packed ? (sizes.heads + sizes.kv_heads) * sizes.head_size : 0;
    for (size_t part = QUERY; part <= VALUE && part < node->settings[COLUMNS].length; part++)
        sizes.columns[part] = node->settings[COLUMNS].list[part];
    sizes.scale = node->settings[SCALE].number != 0 ? node->settings[SCALE].number
                                                    : 1 / sqrt((double)sizes.head_size);
    sizes.scores.dims[rank - 2] = sizes.heads;
    sizes.scores.dims[rank - 1] = sizes.queries;
    sizes.scores.dims[sizes.scores.rank++] = sizes.keys;
    return sizes;
}
