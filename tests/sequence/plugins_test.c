/* Plugins that know nothing of open sizes are right for each, and those that do share kernels. */
#include "layers/common/sizes.h"
#include "tests/sequence/lengths.h"

/* Divides by the size of an axis, which it reads as a number. */
static const nninfer_value *map_plain(nninfer_onnx_node *node) {
    int64_t size = node->inputs[0]->shape.dims[nninfer_onnx_int(node, "axis", 0)];
    return add_binary(node->graph, "div", node->inputs[0],
                      nninfer_add_scalar(node->graph, (float)size));
}

static const nninfer_value *map_open(nninfer_onnx_node *node) {
    nninfer_size size = nninfer_size_of(node->inputs[0], (int)nninfer_onnx_int(node, "axis", 0));
    return add_binary(node->graph, "div", node->inputs[0],
                      add_cast(node->graph, add_size(node->graph, size), NNINFER_FLOAT32));
}

static const nninfer_layer_type plain_rules = {
    .size = sizeof plain_rules, .name = "plain", .onnx = NNINFER_ONNX({"Plain", map_plain})};
static const nninfer_layer_type open_rules = {.size = sizeof open_rules,
                                              .name = "open",
                                              .onnx = NNINFER_ONNX({"Open", map_open}),
                                              .infer_sizes = other_sizes_are_fixed};

/* The same elements, with the first two sizes swapped. */
static nninfer_status infer_swapped(const nninfer_node *node, nninfer_type *type,
                                    nninfer_shape *shape) {
    shape->dims[0] = node->inputs[0]->shape.dims[1];
    shape->dims[1] = node->inputs[0]->shape.dims[0];
    return NNINFER_OK;
}

static const nninfer_layer_type swapped_type = {.size = sizeof swapped_type,
                                                .name = "swapped",
                                                .infer = infer_swapped,
                                                .view = true,
                                                .onnx = NNINFER_ONNX({"Swapped"})};

/* Adds a line's sum to each of its elements, and with `sloppy` the padding too. */
static nninfer_status add_sum(const nninfer_node *node, const void *const *inputs, void *output) {
    const float *x = inputs[0];
    float sum = 0;
    for (int64_t i = 0; i < node->output->count; i++)
        sum += x[i];
    for (int64_t i = 0; i < node->output->count; i++)
        ((float *)output)[i] = x[i] + sum;
    return NNINFER_OK;
}

static const char *plan_sum(const nninfer_node *node, const nninfer_tile *tile, int variant,
                            nninfer_stage_plan *plan) {
    nninfer_plan_elements(tile, node->output->count, 8, 8, plan);
    return NULL;
}

static void define_sum(const nninfer_node *node, const nninfer_stage_plan *plan,
                       nninfer_macros *macros) {
    nninfer_define_size(macros, "LENGTH", node->inputs[0], 0);
}

static bool any_axis(const nninfer_node *node, size_t input, int axis) { return true; }

static const nninfer_layer_type add_sum_type = {
    .size = sizeof add_sum_type,
    .name = "add_sum",
    .attributes = (const nninfer_attribute[]){{"sloppy", NNINFER_ATTRIBUTE_BOOL}, {0}},
    .stages =
        (const nninfer_stage *const[]){
            &(const nninfer_stage){
                "sum",
                "STAGE { FOR_EACH_ELEMENT(row, i, OUT_SIZE) { float y = IN(0, row)[i];"
                "for (int k = 0; k < (ATTR_SLOPPY ? OUT_SIZE : LENGTH); k++) y += IN(0, row)[k];"
                "STORE(row, i, y); } }",
                .plan = plan_sum, .define = define_sum},
            NULL},
    .reference = add_sum,
    .bounds_axis = any_axis,
    .onnx = NNINFER_ONNX({"AddSum"}),
};

static nninfer_model *load(const char *text) {
    nninfer_model_options options = {
        .size = sizeof options,
        .layer_types = (const nninfer_layer_type *const[]){&plain_rules, &open_rules, &swapped_type,
                                                           &add_sum_type, NULL}};
    return load_onnx(text, &options);
}

START_TEST(a_mapping_may_read_a_length) {
    nninfer_model *model =
        load(test_format("in x f32[batch,n]; y = %s x axis=1; out y", _i ? "Open" : "Plain"));
    ck_assert(nninfer_model_output(model, 0)->batch_axis);
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_AUTO, NULL);
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    assert_right(session, LENGTHS(5));
    assert_right(session, LENGTHS(7));
    ck_assert_uint_eq(compiles, _i ? 1 : 2);
    nninfer_model_release(model);
}
END_TEST

static const char *const by_rows[] = {"y = Plain x axis=0", "y = Open x axis=0", "y = Swapped x"};

START_TEST(a_plugin_that_depends_on_the_rows_takes_them_whole) {
    nninfer_model *model = load(test_format("in x f32[batch,3]; %s; out y", by_rows[_i]));
    ck_assert(!nninfer_model_input(model, 0)->batch_axis);
    nninfer_model_release(model);
}
END_TEST

START_TEST(verify_finds_a_stage_that_reads_padding) {
    nninfer_model *model = load(test_format("in x f32[n]; y = AddSum x sloppy=%d; out y", _i));
    nninfer_session *session = open_session(model, pocl_device(true), NNINFER_STRATEGY_FUSED, NULL);
    bool passed = false;
    char *text = NULL;
    ASSERT_OK(reshape(session, LENGTHS(5)));
    ck_assert(nn_session_padding(session));
    ASSERT_OK(nninfer_verify(session, NULL, 0, 2, &passed, &text));
    ck_assert_msg(passed == !_i, "%s", text);
    nninfer_free(text);
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, verify_finds_a_stage_that_reads_padding, 2);
    ADD_LOOP_TEST(suite, a_mapping_may_read_a_length, 2);
    ADD_LOOP_TEST(suite, a_plugin_that_depends_on_the_rows_takes_them_whole, COUNT_OF(by_rows));
}
