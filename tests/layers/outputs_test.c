/* Nodes with several outputs: a plugin's, and top_k. */
#include "nninfer/conformance.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

/* ---- A plugin whose outputs differ in shape: each line's doubles, and its sum ---- */

static nninfer_status infer(const nninfer_node *node, nninfer_type *types, nninfer_shape *shapes) {
    shapes[1].dims[shapes[1].rank - 1] = 1;
    return NNINFER_OK;
}

static nninfer_status reference(const nninfer_node *node, const void *const *inputs,
                                void *const *outputs) {
    const float *x = inputs[0];
    float *doubles = outputs[0], *sums = outputs[1];
    int64_t width = nninfer_width(node->output);
    for (int64_t i = 0; i < node->output->count; i++) {
        doubles[i] = 2 * x[i];
        sums[i / width] = (i % width ? sums[i / width] : 0) + x[i];
    }
    return NNINFER_OK;
}

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *result) {
    nninfer_plan_elements(tile, node->outputs[1]->count, 2, 1, result);
    return NULL;
}

#define TWO_OUTPUTS(sum) \
    { \
        .size = sizeof(nninfer_layer_type), .name = "two", .infer = infer, \
        .results = (const nninfer_result[]){{"doubles"}, {"sums"}, {0}}, \
        .reference_results = reference, .last_axis_only = true, .onnx = NNINFER_ONNX({"Two"}), \
        .stages = (const nninfer_stage *const[]) { \
            &(const nninfer_stage){ \
                "two", \
                "STAGE { FOR_EACH_ELEMENT(row, line, OUT1_SIZE) {" \
                "  float sum = 0;" \
                "  for (int i = line * OUT0_WIDTH; i < (line + 1) * OUT0_WIDTH; i++) {" \
                "    STORE(row, i, 2 * IN(0, row)[i]); sum += IN(0, row)[i]; }" \
                "  STORE_TO(1, row, line, " sum "); } }", \
                .plan = plan}, \
                NULL \
        } \
    }

static const nninfer_layer_type two = TWO_OUTPUTS("sum"), wrong_sum = TWO_OUTPUTS("sum + 1");

static nninfer_model_options with(const nninfer_layer_type *const *types) {
    return (nninfer_model_options){.size = sizeof(nninfer_model_options), .layer_types = types};
}

static nninfer_model *load(const char *path, const nninfer_layer_type *plugin) {
    const nninfer_layer_type *types[] = {plugin, NULL};
    nninfer_model_options options = with(types);
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, &options, &model));
    return model;
}

/* Maps read each output, and both; and a stage reads the second. */
static const char MODEL[] = "input: [2, 2]\n"
                            "layers:\n"
                            "  - {name: a, type: two, activation: relu}\n"
                            "  - {name: b, type: sub, from: [a, a.sums]}\n"
                            "  - {name: c, type: top_k, from: a.sums, axis: 0, k: 1}\n"
                            "  - {name: d, type: add, from: [c.indices, c.indices]}\n"
                            "outputs: [b, c, d, a.sums]\n";
#define ROWS "1 -2 3 4 5 6 0 -1"
#define RESULTS "3 1 -1 1 -1 1 1 1 | 7 11 | 2 0 | -1 7 11 -1"

START_TEST(every_output_reaches_its_readers) {
    static const char *const devices[] = {"reference", "cpu", GPU_SHAPED};
    nninfer_model *model = load(test_write_text("two.yaml", MODEL), &two);
    assert_results(model, devices[_i], 2, ROWS, RESULTS);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_saved_model_names_further_outputs) {
    nninfer_model *model = load(test_write_text("two.yaml", MODEL), &two);
    ASSERT_OK(nninfer_model_save(model, test_path("saved.yaml")));
    nninfer_model_release(model);
    model = load(test_path("saved.yaml"), &two);
    assert_results(model, "reference", 2, ROWS, RESULTS);
    nninfer_model_release(model);

    /* An input has the name that the node's second output would get. */
    model = load(write_onnx("in at_d.sums f32[1,2]; d,s = Two at_d.sums; out s d"), &two);
    ASSERT_OK(nninfer_model_save(model, test_path("saved.yaml")));
    nninfer_model_release(model);
    model = load(test_path("saved.yaml"), &two);
    assert_results(model, "reference", 1, "1 2", "3 | 2 4");
    nninfer_model_release(model);
}
END_TEST

START_TEST(the_last_layer_gives_all_its_outputs) {
    nninfer_model *model =
        load(test_write_text("top.yaml", "input: 3\nlayers: [{type: top_k, k: 2}]"), NULL);
    ck_assert_str_eq(nninfer_model_output(model, 1)->name, "top_k_1.indices");
    assert_results(model, "reference", 1, "4 9 9", "9 9 | 1 2");
    nninfer_model_release(model);
}
END_TEST

static const nninfer_value *spy(nninfer_graph *graph, const nninfer_node *node) {
    return node->output_count > 1 ? nninfer_graph_fail(graph, "it met several outputs") : NULL;
}

START_TEST(a_node_lives_while_any_output_is_used) {
    static const nninfer_layer_type old = {
        .size = sizeof old, .name = "old", .view = true, .rewrite = spy};
    nninfer_model *model =
        load(write_onnx("in x f32[1,3]; k i64[1] 1; a,b = TopK x,k; c = Neg a; d,e = TopK x,k; "
                        "out b"),
             &old);
    ck_assert_str_eq(nodes_of(model), "top_k");
    assert_results(model, "reference", 1, "4 9 2", "1");
    nninfer_model_release(model);
}
END_TEST

static const nninfer_value *only_the_first(nninfer_graph *graph, const nninfer_node *node) {
    return node->output_count > 1 ? node->inputs[0] : NULL;
}

START_TEST(a_rewrite_must_stand_for_every_used_output) {
    nninfer_layer_type type = two;
    type.rewrite = only_the_first;
    nninfer_model_options options = with((const nninfer_layer_type *[]){&type, NULL});
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(test_write_text("two.yaml", MODEL), &options, &model),
                 NNINFER_ERROR_MODEL, "changed a type or shape");
    model = load(write_onnx("in x f32[1,2]; d,s = Two x; y = Neg d; out y"), &type);
    ck_assert_str_eq(nodes_of(model), "neg");
    nninfer_model_release(model);
}
END_TEST

START_TEST(the_checkers_look_at_every_output) {
    ASSERT_FAILS(nninfer_check_layers((const nninfer_layer_type *[]){&wrong_sum, NULL}, NULL),
                 NNINFER_ERROR_DEVICE, "two.sums gives");
    nninfer_model *model =
        load(write_onnx("in x f32[1,2]; d,s = Two x; y = Add d,s; out y"), &wrong_sum);
    char *report = NULL;
    bool passed = true;
    nninfer_session *session = open_session(model, "cpu", NNINFER_STRATEGY_AUTO, NULL);
    ASSERT_OK(nninfer_verify(session, NULL, 0, 1, &passed, &report));
    json_t *checks = json_object_get(
        json_array_get(json_object_get(parse_report(report), "strategies"), 0), "checks");
    ck_assert(!passed);
    for (size_t i = 0; i < 2; i++) {
        json_t *check = json_array_get(checks, i);
        ck_assert_str_eq(json_string_value(json_object_get(check, "name")), "at_d");
        ck_assert(json_is_true(json_object_get(check, "passed")) == (i == 0));
    }
}
END_TEST

extern const nninfer_layer_type *const centre_layers[];

/* The source is cut out of docs/writing-a-layer.md. */
START_TEST(the_guides_example_works) {
    nninfer_model *model =
        load(test_write_text("c.yaml", "input: [2, 2]\nlayers: [centre]"), centre_layers[0]);
    assert_results(model, _i ? "cpu" : "reference", 1, "1 3 2 8", "-1 1 -3 3 | 2 5");
    nninfer_model_release(model);
}
END_TEST

START_TEST(several_results_need_their_reference) {
    nninfer_layer_type type = two;
    type.reference_results = NULL;
    nninfer_model_options options = with((const nninfer_layer_type *[]){&type, NULL});
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(test_write_text("two.yaml", MODEL), &options, &model),
                 NNINFER_ERROR_ARGUMENT, "reference_results");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, every_output_reaches_its_readers, 3);
    ADD_TEST(suite, a_saved_model_names_further_outputs);
    ADD_TEST(suite, the_last_layer_gives_all_its_outputs);
    ADD_TEST(suite, a_node_lives_while_any_output_is_used);
    ADD_TEST(suite, a_rewrite_must_stand_for_every_used_output);
    ADD_TEST(suite, the_checkers_look_at_every_output);
    ADD_LOOP_TEST(suite, the_guides_example_works, 2);
    ADD_TEST(suite, several_results_need_their_reference);
}
