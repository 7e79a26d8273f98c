/* Stages whose items meet at barriers, in a kernel that turns out to allow only a small group. */
#include "tests/session/fixtures.h"

static void build(nninfer_graph *graph, void *user) {
    static const int64_t widths[] = {1, 7, 257, 1025};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const nninfer_value *x = nninfer_add_input(graph, test_format("x%zu", i), NNINFER_FLOAT32,
                                                   &(nninfer_shape){1, {widths[i]}});
        const nninfer_value *shares = nninfer_add_node(graph, "softmax", &x, 1, NULL);
        const nninfer_value *whole = nninfer_add_node(graph, "reduce_l1", &x, 1, NULL);
        nninfer_add_output(graph, test_format("y%zu", i),
                           nninfer_add_node(graph, "mul", NNINFER_INPUTS(shares, whole), NULL));
    }
}

/* The last tile is not full, so some items have no row. */
START_TEST(every_width_is_right_under_every_limit) {
    static const int limits[] = {1, 12, 224, 896};
    const nn_overrides gpu = {.device.shape = NN_GPU_SHAPE,
                              .device.built_limit = limits[_i],
                              .device.compute_units = 2,
                              .device.local_bytes = 32 << 10,
                              .guard = true};
    nninfer_session *session =
        open_session(build_model(build, NULL, NULL), NULL, NNINFER_STRATEGY_FUSED, &gpu);
    ASSERT_OK(nninfer_prepare(session, 8));
    ck_assert_int_le(executable_for(session, 8)->plan.regions->items, limits[_i]);
    assert_matches_reference(session, 11);
}
END_TEST

void add_tests(Suite *suite) { ADD_LOOP_TEST(suite, every_width_is_right_under_every_limit, 4); }
