/* ONNX files: how they store weights, how they may be damaged, and what is said of them. */
#include "core/base/replace.h"
#include "nninfer/layer.h"
#include "tests/onnx/writer.h"

#include <sys/stat.h>
#include <unistd.h>

static nninfer_status try_load(const char *path) {
    nninfer_model *model = NULL;
    nninfer_status status = nninfer_model_load(path, NULL, &model);
    nninfer_model_release(model);
    return status;
}

static void assert_model(const char *text, const char *inputs, const char *expected) {
    nninfer_model *model = load_onnx(text, NULL);
    assert_results(model, "reference", 1, inputs, expected);
    nninfer_model_release(model);
}

START_TEST(weights_are_raw_or_typed) {
    const char *form = _i ? "typed" : "";
    assert_model(test_format("in x f32[1]; %s a f32[2] 0.5 -2; %s b i64[2] -5000000000 3;"
                             "%s c i32[] -7; %s d bool[3] 1 0 1; out a b c d x",
                             form, form, form, form),
                 "9", "0.5 -2 | -5000000000 3 | -7 | 1 0 1 | 9");
}
END_TEST

START_TEST(float64_weights_load) {
    assert_model("in x f32[2]; typed w f64[2] 0.25 8; c = Cast w to=1; y = Mul x,c; out y", "4 2",
                 "1 16");
    assert_model("in x f64[2]; typed w f64[2] 0.25 8; c = Neg w; y = Mul x,c; out y", "4 2",
                 "-1 -16");
}
END_TEST

START_TEST(old_exports_load) {
    assert_model("opset 7; y = Clip s min=2.5 max=5.0; in x f32[1,4]; in w f32[4]; w f32[4];"
                 "s = Slice a starts=[1] ends=[1000] axes=[1]; a = Add x,w; out y w y",
                 "0 0 1 9", "2.5 4 5 | 1 2 3 4");
}
END_TEST

START_TEST(constant_and_passed_through_outputs_are_marked) {
    nninfer_model *model = load_onnx("in x f32[batch,2]; version f32[1] 3; out version x", NULL);
    ck_assert(nninfer_model_output(model, 0)->constant);
    ck_assert(!nninfer_model_output(model, 0)->batch_axis);
    ck_assert(nninfer_model_output(model, 1)->batch_axis);
    assert_results(model, NULL, 2, "1 2 3 4", "3 3 | 1 2 3 4");
    nninfer_model_release(model);
}
END_TEST

/* ---- Side files ---- */

static const char *model_beside(const char *location, const char *offset) {
    (void)mkdir(test_path("folder"), 0700);
    test_write("folder/weights.data", (float[]){9, 2, 3}, 3 * sizeof(float));
    test_write("outside.data", (float[]){9, 2, 3}, 3 * sizeof(float));
    return write_onnx_as(
        "folder/model.onnx",
        test_format("in x f32[2]; external w f32[2] %s %s; y = Mul x,w; out y", location, offset));
}

static bool note_file(const nninfer_event *event, void *files) {
    *(char **)files = test_format("%s %s", *(char **)files, event->name);
    return true;
}

START_TEST(a_side_file_is_found_from_any_working_folder) {
    const char *folders[] = {"/", test_path("."), test_path("folder")};
    const char *paths[] = {model_beside("weights.data", "4"), "folder/model.onnx", "model.onnx"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *files = "";
        nninfer_model *model = NULL;
        nninfer_model_options options = {sizeof options, .listener = note_file, .user = &files};
        ck_assert_int_eq(chdir(folders[i]), 0);
        ASSERT_OK(nninfer_model_load(paths[i], &options, &model));
        ASSERT_CONTAINS(files, "weights.data");
        assert_results(model, "reference", 1, "10 100", "20 300");
        nninfer_model_release(model);
    }
}
END_TEST

START_TEST(a_bad_side_file_is_named) {
    ASSERT_FAILS(try_load(model_beside("gone.data", "0")), NNINFER_ERROR_FILE, "folder/gone.data");
    ASSERT_FAILS(try_load(model_beside("weights.data", "8")), NNINFER_ERROR_MODEL,
                 "weights.data is cut short");
    ASSERT_FAILS(try_load(model_beside("weights.data", "-4")), NNINFER_ERROR_MODEL, "its offset");
}
END_TEST

START_TEST(a_side_file_outside_the_folder_is_refused) {
    model_beside("weights.data", "0");
    ck_assert_int_eq(symlink("../outside.data", test_path("folder/link.data")), 0);
    const char *locations[] = {"../outside.data", "./../outside.data", test_path("outside.data"),
                               "link.data"};
    for (size_t i = 0; i < COUNT_OF(locations); i++)
        ASSERT_FAILS(try_load(model_beside(locations[i], "0")), NNINFER_ERROR_MODEL,
                     "outside the model's folder");
}
END_TEST

START_TEST(a_model_and_its_side_file_may_both_be_links) {
    model_beside("weights.data", "0");
    ck_assert_int_eq(mkdir(test_path("links"), 0700), 0);
    ck_assert_int_eq(symlink("../folder/model.onnx", test_path("links/model.onnx")), 0);
    ck_assert_int_eq(symlink("../folder/weights.data", test_path("links/weights.data")), 0);
    ASSERT_OK(try_load(test_path("links/model.onnx")));
}
END_TEST

START_TEST(a_side_file_is_no_hard_link) {
    const char *path = model_beside("hard.data", "0");
    ck_assert_int_eq(link(test_path("outside.data"), test_path("folder/hard.data")), 0);
    ASSERT_FAILS(try_load(path), NNINFER_ERROR_MODEL, "is a hard link");
    unlink(test_path("folder/hard.data"));
}
END_TEST

/* The folder of the two links, that of the model's target, the side file's target within that,
 * and whether it loads. */
static const char *const link_trees[][4] = {
    {"snapshots/rev", "blobs", "9f3a", "loads"}, {"snapshots/rev/onnx", "blobs", "9f3a", "loads"},
    {"snapshots/rev", "blobs", "deeper/9f3a"},   {"unpacked", "blobs", "9f3a"},
    {"snapshots/rev", "home", "secret"},         {"unpacked", "home", "deeper/w.data"},
};

START_TEST(a_link_to_a_model_does_not_open_its_folder) {
    const char *const *tree = link_trees[_i];
    const char *links = test_path(test_format("tree%d/%s", _i, tree[0]));
    const char *side = test_format("tree%d/%s/%s", _i, tree[1], tree[2]);
    const char *path = test_format("%s/model.onnx", links);
    ASSERT_OK(nn_file_make_parents(path));
    ASSERT_OK(nn_file_make_parents(test_path(side)));
    const char *model =
        write_onnx_as(test_format("tree%d/%s/77c0", _i, tree[1]),
                      "in x f32[1]; external w f32[1] w.data 0; y = Add x,w; out y");
    ck_assert_int_eq(symlink(model, path), 0);
    ck_assert_int_eq(
        symlink(test_write(side, &(float){1}, sizeof(float)), test_format("%s/w.data", links)), 0);
    if (tree[3])
        ASSERT_OK(try_load(path));
    else
        ASSERT_FAILS(try_load(path), NNINFER_ERROR_MODEL, "outside the model's folder");
}
END_TEST

/* ---- Damage ---- */

static const struct {
    const char *model, *message;
} invalid[] = {
    {"y = Relu nowhere", "nothing defines 'nowhere'"},
    {"z = Relu x", "nothing defines the output 'y'"},
    {"y = Relu x; y = Neg x", "'y' is defined twice"},
    {"y = Add x,z; z = Neg y", "cycle"},
    {"w f32[2,2] 1 2 3; y = Add x,w", "'w': it has 12 bytes, but its shape [2, 2] needs 16"},
    {"w f32[-2] 1 2; y = Add x,w", "its shape [-2] is invalid"},
    {"w f32[3,3]; y = Gemm x,w", "cannot multiply the shape [1, 2] by [3, 3] (node 'at_y')"},
    {"y = Gemm x", "lacks its input 1"},
    {"y = Flatten x axis=0.5", "'axis' is of the wrong kind"},
    {"y = Flatten x axis=3", "no axis 3"},
    {"y = Transpose x perm=[1,1]", "each axis"},
    {"s i64[1] 3; y = Reshape x,s", "cannot turn the shape [1, 2] into [3]"},
    {"s i64[2] 1 2; y,z = Split x,s axis=1", "do not add up"},
    {"i i64[] 2; y = Gather x,i axis=1", "out of range: 2 on an axis of 2"},
    {"s i64[2] 100000 100000; y = ConstantOfShape s", "more than 1073741824 elements"},
    {"opset 10; y,mask = Dropout x; out mask", "the output 'mask' of Dropout is not supported"},
    {"opset 6; y = Add x,x", "Add is not supported at opset 6"},
    {"opset 30; y = Relu x", "opset 30 is not supported"},
};

START_TEST(an_invalid_model_is_explained) {
    const char *path = write_onnx(test_format("in x f32[1,2]; %s; out y", invalid[_i].model));
    ASSERT_FAILS(try_load(path), NNINFER_ERROR_MODEL, invalid[_i].message);
    ASSERT_CONTAINS(nninfer_error(), path);
}
END_TEST

START_TEST(other_files_are_told_apart) {
    ASSERT_FAILS(try_load(test_write_text("empty.onnx", "")), NNINFER_ERROR_MODEL,
                 "empty.onnx: is not an ONNX model");
    ASSERT_FAILS(try_load(test_write_text("lfs.onnx", "version https://git-lfs.github.com/spec\n")),
                 NNINFER_ERROR_MODEL, "git lfs pull");
    ASSERT_FAILS(try_load(test_path("absent.onnx")), NNINFER_ERROR_FILE, "absent.onnx");
}
END_TEST

START_TEST(damage_gives_a_message_or_a_model_that_runs) {
    size_t size = 0, refused = 0;
    char *file = test_read(
        write_onnx("in x f32[n,4]; w f32[4,4]; k i64[3] 0 2 -1; i i64[] 1; g = Gemm x,w transB=1;"
                   "r = Reshape g,k; t = Transpose r perm=[0,2,1]; a,b = Split t axis=2;"
                   "c = Concat b,a axis=1; p = Gather c,i axis=1; y = ReduceMax p axes=[1]; out y"),
        &size);
    static const unsigned char flips[] = {0x01, 0x02, 0x08, 0x80, 0xFF};
    for (size_t at = 0; at < size; at++) {
        refused += try_load(test_write("cut.onnx", file, at)) == NNINFER_ERROR_MODEL;
        for (size_t k = 0; k < COUNT_OF(flips); k++) {
            nninfer_model *model = NULL;
            file[at] = (char)(file[at] ^ flips[k]);
            nninfer_status status =
                nninfer_model_load(test_write("flipped.onnx", file, size), NULL, &model);
            file[at] = (char)(file[at] ^ flips[k]);
            if (status)
                ASSERT_FAILS(status, NNINFER_ERROR_MODEL, "flipped.onnx");
            else if (nninfer_model_input(model, 0)->elements == 4)
                ASSERT_OK(try_run(model, "reference", 1, "1 2 3 4"));
            nninfer_model_release(model);
        }
    }
    /* Four cuts leave a whole model that merely imports fewer domains. */
    ck_assert_uint_eq(refused, size - 4);
}
END_TEST

/* ---- What is not supported ---- */

static const char unsupported[] =
    "in x f32[batch,2]; in d c64[batch]; good = Neg x; a = Blur x; b = Blur a; c = acme.Glow b;"
    "e = Relu c shine=1; f = Cast e to=17; g = Gelu e approximate=cubic; out good f g d";

START_TEST(one_message_lists_every_problem) {
    ASSERT_FAILS(try_load(write_onnx(test_format("opset 20; %s", unsupported))),
                 NNINFER_ERROR_MODEL, "the operator Blur is not supported (nodes 'at_a', 'at_b')");
    const char *parts[] = {"the operator acme.Glow is not supported (node 'at_c')",
                           "the attribute 'shine' of Relu is not supported (node 'at_e')",
                           "Cast with the type float8e4m3fn is not supported (node 'at_f')",
                           "cubic",
                           "the type complex64 is not supported (input 'd')",
                           "work if asked for by name: 'good'"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        ASSERT_CONTAINS(nninfer_error(), parts[i]);
    ck_assert_ptr_null(strstr(nninfer_error(), "'good', "));
}
END_TEST

START_TEST(what_no_requested_output_needs_is_ignored) {
    const char *name = "good";
    nninfer_model_options options = {sizeof options, .outputs = &name, .output_count = 1};
    nninfer_model *model = load_onnx(unsupported, &options);
    assert_results(model, "reference", 1, "1 2", "-1 -2");
    nninfer_model_release(model);
    name = "goof";
    ASSERT_FAILS(nninfer_model_load(write_onnx(unsupported), &options, &model), NNINFER_ERROR_MODEL,
                 "the nearest is 'good'");
    name = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(unsupported), &options, &model),
                 NNINFER_ERROR_ARGUMENT, "NULL");
}
END_TEST

static double glow(const nninfer_node *node, const double *x) {
    return x[0] + node->settings[0].number;
}

START_TEST(an_application_can_claim_an_operator) {
    const nninfer_layer_type type = {
        .size = sizeof type,
        .name = "glow",
        .attributes = (const nninfer_attribute[]){{"amount", NNINFER_ATTRIBUTE_FLOAT}, {0}},
        .map = {.expression = "x + amount", .evaluate = glow},
        .onnx = NNINFER_ONNX({"Glow", .domain = "acme"})};
    nninfer_model_options options = {sizeof options,
                                     .layer_types = (const nninfer_layer_type *[]){&type, NULL}};
    nninfer_model *model = load_onnx("in x f32[n,2]; y = acme.Glow x amount=0.5; out y", &options);
    assert_results(model, NULL, 2, "1 2 3 4", "1.5 2.5 3.5 4.5");
    nninfer_model_release(model);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, weights_are_raw_or_typed, 2);
    ADD_TEST(suite, float64_weights_load);
    ADD_TEST(suite, old_exports_load);
    ADD_TEST(suite, constant_and_passed_through_outputs_are_marked);
    ADD_TEST(suite, a_side_file_is_found_from_any_working_folder);
    ADD_TEST(suite, a_bad_side_file_is_named);
    ADD_TEST(suite, a_side_file_outside_the_folder_is_refused);
    ADD_TEST(suite, a_model_and_its_side_file_may_both_be_links);
    ADD_TEST(suite, a_side_file_is_no_hard_link);
    ADD_LOOP_TEST(suite, a_link_to_a_model_does_not_open_its_folder, COUNT_OF(link_trees));
    ADD_LOOP_TEST(suite, an_invalid_model_is_explained, COUNT_OF(invalid));
    ADD_TEST(suite, other_files_are_told_apart);
    ADD_TEST(suite, damage_gives_a_message_or_a_model_that_runs);
    ADD_TEST(suite, one_message_lists_every_problem);
    ADD_TEST(suite, what_no_requested_output_needs_is_ignored);
    ADD_TEST(suite, an_application_can_claim_an_operator);
}
