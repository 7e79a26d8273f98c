/* Each feature becomes itself times a cosine, plus its partner times a signed sine. So the features
 * pass through one gather, into which the arithmetic folds. */
#include "layers/attention/rotary.h"

#include "layers/common/axes.h"

/* For each feature of a head. One that does not turn has a sign of 0. */
typedef struct {
    const nninfer_value *partners, *pairs, *signs;
} pairing;

static pairing add_pairing(nninfer_graph *graph, int64_t size, int64_t features, bool interleaved) {
    nninfer_shape shape = {1, {size}};
    void *partners = NULL, *pairs = NULL, *signs = NULL;
    pairing made = {nninfer_add_blank(graph, NNINFER_INT32, &shape, &partners),
                    nninfer_add_blank(graph, NNINFER_INT32, &shape, &pairs),
                    nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &signs)};
    int64_t half = features / 2, apart = interleaved ? 1 : half;
    for (int64_t i = 0; made.partners && made.pairs && made.signs && i < features; i++) {
        bool second = i / apart % 2;
        ((int32_t *)partners)[i] = (int32_t)(second ? i - apart : i + apart);
        ((int32_t *)pairs)[i] = (int32_t)(interleaved ? i / 2 : i % half);
        ((float *)signs)[i] = second ? 1 : -1;
    }
    return made;
}

static const nninfer_value *pick(nninfer_graph *graph, const nninfer_value *x,
                                 const nninfer_value *indices, int axis) {
    return nninfer_add_node(graph, "gather", NNINFER_INPUTS(x, indices),
                            NNINFER_SETTINGS({"axis", axis}));
}

/* The cosines or sines for each feature, with an axis of 1 where the heads are. */
static const nninfer_value *add_factors(nninfer_graph *graph, const nninfer_value *x,
                                        const rotation *turn, const pairing *pairs,
                                        int heads_axis) {
    x = turn->positions ? pick(graph, x, turn->positions, 0) : x;
    if (x && x->shape.rank != 3)
        return nninfer_graph_fail(graph, "its cosines, sines and positions do not suit each other");
    return add_merged(graph, pick(graph, x, pairs->pairs, -1), heads_axis, heads_axis);
}

const nninfer_value *rotary_add(nninfer_graph *graph, const nninfer_value *x, int64_t heads,
                                const rotation *turn) {
    bool joined = x && x->shape.rank == 3;
    x = joined ? add_unmerged(graph, x, 2, heads) : x;
    if (!x || x->shape.rank != 4)
        return nninfer_graph_fail(graph, "its input does not divide into heads");
    int64_t size = nninfer_size_fix(open_width(x)),
            features = turn->features ? turn->features : size;
    if (features < 0 || features > size || features % 2)
        return nninfer_graph_fail(graph, "its features do not pair up");
    pairing pairs = add_pairing(graph, size, features, turn->interleaved);
    const nninfer_value *cosines = add_factors(graph, turn->cosines, turn, &pairs, 1 + joined);
    const nninfer_value *sines = add_binary(
        graph, "mul", add_factors(graph, turn->sines, turn, &pairs, 1 + joined), pairs.signs);
    const nninfer_value *crossed =
        add_binary(graph, "mul", pick(graph, x, pairs.partners, -1), sines);
    const nninfer_value *y =
        add_binary(graph, "add", crossed, add_binary(graph, "mul", x, cosines));
    if (features < size)
        y = nninfer_add_node(
            graph, "where", NNINFER_INPUTS(add_cast(graph, pairs.signs, NNINFER_BOOL), y, x), NULL);
    return joined ? add_merged(graph, y, 2, 4) : y;
}

const nninfer_value *rotary_map(nninfer_onnx_node *node) {
    rotation turn = {node->inputs[1], node->inputs[2], nninfer_onnx_input(node, 3),
                     nninfer_onnx_int(node, "rotary_embedding_dim", 0),
                     nninfer_onnx_int(node, "interleaved", 0)};
    return rotary_add(node->graph, node->inputs[0], nninfer_onnx_int(node, "num_heads", 0), &turn);
}
