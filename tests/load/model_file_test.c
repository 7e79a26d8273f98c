/* What a model file can say, and the ways in which people write it. */
#include "nninfer/layer.h"
#include "tests/load/fixtures.h"

#include <math.h>

/* Each is leaky_relu([[1, 2], [3, -4]] x + [0.5, 0], 0.25). */
static const char *const spellings[] = {
    "input: 2\nlayers:\n- {type: dense, units: 2, weight: [[1, 2], [3, -4]], bias: [0.5, 0],\n"
    "   activation: {type: leaky_relu, alpha: 0.25}}\n",
    "\xEF\xBB\xBF# saved on Windows\r\ninput: [2]\r\nlayers:\r\n  - type: dense\r\n    units: 2\r\n"
    "    weight:\r\n      - [1, 2]\r\n      - [3, -4]\r\n    bias: [.5, 0.]\r\n"
    "  - type: leaky_relu\r\n    alpha: 25e-2",
    "---\nversion: 1\ninput: {shape: 2}\nlabels:\nlayers:\n"
    "- {type: dense, units: '2', weight_order: inputs_units, weight: [[1, 3], [2, -4]], bias: no}\n"
    "- {type: add, b: [+0.5, 0], activation: ~}\n- {type: prelu, weight: 0.25}\n...\n---\n",
    "{\"input\": 2, \"layers\": [{\"type\": \"dense\", \"units\": 2.0, \"bias\": [0.5, 0],\n"
    "\"weight\": {\"shape\": [2, 2], \"values\": [1, 2, 3, -4]}},\n"
    "{\"type\": \"leaky_relu\", \"alpha\": 0.25}]}",
    "input: &width 2\nlayers:\n"
    "- &first {name: a, type: dense, units: *width, weight: [[1, 2], [3, -4]], bias: [0.5, 0]}\n"
    "- {weight: [[1, 0], [0, 1]], <<: [{bias: false}, *first], name: b}\n"
    "- {<<: {type: leaky_relu, alpha: 9}, alpha: !!float 0.25}\n",
    "input: 2\nconstants: {fc.weight: [[1, 2], [3, -4]], shift: [0.5, 0]}\n"
    "layers:\n- {name: fc, type: dense, units: 2, bias: shift}\n"
    "- {name: 0, type: mul, from: [fc, 0.25]}\n- {type: max, from: [fc, 0, -1_000]}\n",
};

START_TEST(spellings_agree) { assert_gives(spellings[_i], VALUES(1, 2), VALUES(5.5, -1.25)); }
END_TEST

START_TEST(utf16_and_yml) {
    const char *text = spellings[0];
    unsigned char *wide = test_alloc(strlen(text) + 1, 2);
    wide[0] = 0xFF;
    wide[1] = 0xFE;
    for (size_t i = 0; text[i]; i++)
        wide[2 + 2 * i] = (unsigned char)text[i];
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(test_write("Wide.YML", wide, 2 + 2 * strlen(text)), NULL, &model));
    ck_assert_str_eq(nninfer_model_name(model), "Wide");
    assert_model_gives(model, VALUES(1, 2), VALUES(5.5, -1.25));
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_key_for_the_first_operand_moves_the_input_on) {
    assert_gives("input: 2\nlayers: [{type: sub, a: 10}, neg]", VALUES(1, 2), VALUES(-9, -8));
    assert_gives("input: 1\nlayers: [{type: min, b: -.inf}]", VALUES(1), VALUES(-INFINITY));
}
END_TEST

static const char branches[] = "name: two\n"
                               "inputs:\n"
                               "  x: {shape: [1, 2], reshape: 2, batch_axis: false}\n"
                               "  id: {shape: [], type: int64}\n"
                               "constants:\n"
                               "  table: [[10, 20], [30, 40]]\n"
                               "  big: {type: int64, values: [9007199254740993]}\n"
                               "layers:\n"
                               "- {name: row, type: gather, from: [table, id], axis: 0}\n"
                               "- {name: joined, type: concat, from: [x, row, x], axis: 0}\n"
                               "- {name: odd, type: mod, from: [big, {type: int64, values: 2}]}\n"
                               "outputs:\n"
                               "  all: {from: joined, shape: [3, 2], batch_axis: false}\n"
                               "  row:\n"
                               "  parity: odd\n"
                               "labels: [no, 1]\n";

START_TEST(several_typed_ports) {
    nninfer_model *model = load_text(branches);
    const nninfer_port *x = nninfer_model_input(model, 0), *all = nninfer_model_output(model, 0);
    ck_assert_str_eq(nninfer_model_name(model), "two");
    ck_assert_str_eq(nninfer_shape_text(&x->shape).text, "[1, 2]");
    ck_assert_str_eq(nninfer_shape_text(&all->shape).text, "[3, 2]");
    ck_assert_str_eq(all->name, "all");
    ck_assert(!x->batch_axis && !all->batch_axis && nninfer_model_output(model, 1)->batch_axis);
    ck_assert(nninfer_model_input(model, 1)->type == NNINFER_INT64);
    ck_assert(nninfer_model_output(model, 2)->constant);
    ck_assert_str_eq(nninfer_model_label(model, 0), "no");
    assert_model_gives(model, VALUES(1, 2, 1), VALUES(1, 2, 30, 40, 1, 2, 30, 40, 1));
    nninfer_model_release(model);
}
END_TEST

START_TEST(outputs_can_be_chosen) {
    const char *path = test_write_text("model.yaml", branches);
    nninfer_model_options options = {
        .size = sizeof options, .outputs = (const char *[]){"row"}, .output_count = 1};
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, &options, &model));
    assert_model_gives(model, VALUES(1, 2, 0), VALUES(10, 20));
    nninfer_model_release(model);
    options.outputs = (const char *[]){"rows"};
    ASSERT_FAILS(nninfer_model_load(path, &options, &model), NNINFER_ERROR_MODEL,
                 "model.yaml: there is no output 'rows'; the nearest is 'row'");
}
END_TEST

static double times(const nninfer_node *node, const double *x) {
    return x[0] * node->settings[0].number;
}

START_TEST(an_applications_type_is_an_activation) {
    nninfer_layer_type type = {.size = sizeof type,
                               .name = "times",
                               .attributes = (const nninfer_attribute[]){{"factor"}, {0}},
                               .map = {.expression = "x * factor", .evaluate = times}};
    nninfer_model_options options = {.size = sizeof options,
                                     .layer_types = (const nninfer_layer_type *[]){&type, NULL}};
    const char *path = test_write_text(
        "model.yaml", "input: 1\nlayers: [{type: abs, activation: {type: times, factor: 3}}]");
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, &options, &model));
    assert_model_gives(model, VALUES(-2), VALUES(6));
    nninfer_model_release(model);
}
END_TEST

static bool note_file(const nninfer_event *event, void *user) {
    const char **seen = user;
    ck_assert(event->kind == NNINFER_EVENT_LOAD);
    *seen = test_format("%s%s", *seen, strrchr(event->name, '/'));
    return !strstr(event->name, "stop");
}

START_TEST(each_file_is_announced_and_may_cancel) {
    write_npy("b.npy", "<f4", "()", &(float){1}, sizeof(float));
    const char *seen = "";
    nninfer_model_options options = {.size = sizeof options, .listener = note_file, .user = &seen};
    const char *path = test_write_text(
        "model.yaml", "input: 1\nlayers: [{type: add, b: b.npy}, {type: add, b: b.npy},\n"
                      "  {type: add, b: stop.npy}]");
    nninfer_model *model = NULL;
    ck_assert(nninfer_model_load(path, &options, &model) == NNINFER_CANCELLED);
    ck_assert_str_eq(seen, "/model.yaml/b.npy/stop.npy");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, spellings_agree, COUNT_OF(spellings));
    ADD_TEST(suite, utf16_and_yml);
    ADD_TEST(suite, a_key_for_the_first_operand_moves_the_input_on);
    ADD_TEST(suite, several_typed_ports);
    ADD_TEST(suite, outputs_can_be_chosen);
    ADD_TEST(suite, an_applications_type_is_an_activation);
    ADD_TEST(suite, each_file_is_announced_and_may_cancel);
}
