/* A bad model file gets one message with its file, line, layer and cause. */
#include "tests/load/fixtures.h"

#define LAYER(text) "input: 2\nlayers:\n- " text "\n"
#define DENSE(text) LAYER("{name: fc, type: dense, units: 1, " text "}")

static const struct {
    const char *text, *message;
} cases[] = {
    {"", "model.yaml: is empty"},
    {"```yaml\ninput: 2\n```", ":1: invalid YAML: found character that cannot start any token "
                               "(while scanning for the next token, from line 1); remove the ```"},
    {"version https://git-lfs.example\nsize 1", "model.yaml: is a Git LFS pointer"},
    {DENSE("weight: all.npz"), "'all.npz' is no .npy file"},
    {"- relu", "model.yaml:1: the model must be a mapping"},
    {"input: 2\nlayer: [relu]", ":2: unknown key 'layer' in the model; the nearest is 'layers'"},
    {"version: 3\nnovelty: 1", ":1: the file is of version 3, but nninfer"},
    {"layers: [relu]", "the model needs `input`"},
    {"input: 2", "the model has no `layers`"},
    {"input: 2\ninputs: {a: 2}", ":2: give `input` or `inputs`, not both"},
    {"input: [-1, 2]", "must be a positive whole number, not '-1'"},
    {"input: 0", "has no elements"},
    {"input: [100000, 100000]", "more than 1073741824 elements"},
    {"input: [1, 1, 1, 1, 1, 1, 1, 1, 1]", "at most 8 axes"},
    {"input: {shape: 2, type: int65}", "unknown element type 'int65'; the nearest is 'int64'"},
    {"input: {shape: 2, reshape: 3}", "differ in size"},
    {"input: 2\ninput: 3", ":2: the key 'input' is given twice; it is also on line 1"},
    {"input: 2\n---\ninput: 3", ":3: a second document"},
    {"input: 2\nlayers:\n\t- relu", "indented with spaces, not tabs"},
    {"input: 2\nname: caf\xE9 x\n", ":2: this is not UTF-8"},
    {"input: [2\nlayers: []", ":2: invalid YAML"},
    {"version:\xC2\xA0"
     "1\ninput: 2",
     "no-break space"},
    {LAYER("{type: DENSE}"), "the nearest is 'dense'"},
    {"input: !include x", "the tag !include is not supported"},
    {"input: &a [*a]", "the alias *a"},
    {"name: \"a\\0b\"", "zero byte"},
    {"<<: 1", "<< merges a mapping"},
    {"input: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]", "nest more"},
    {"a: &a [1,1,1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\n"
     "d: &d [*c,*c,*c,*c,*c,*c,*c,*c]\ne: &e [*d,*d,*d,*d,*d,*d,*d,*d]\n"
     "f: &f [*e,*e,*e,*e,*e,*e,*e,*e]\ng: &g [*f,*f,*f,*f,*f,*f,*f,*f]\nh: [*g,*g,*g]",
     ":7: the file holds more than 2097152 values, with aliases expanded"},
    {LAYER("{name: fc, type: dens}"),
     ":3: layer 'fc': unknown layer type 'dens'; the nearest is 'dense'"},
    {LAYER("{tpye: relu}"), "unknown key 'tpye'; the nearest is 'type'"},
    {LAYER("type: dense\n  unit: 3"),
     ":4: layer 'dense_1': unknown key 'unit' in dense; the nearest is 'units'"},
    {LAYER("{type: dense, weight: [[1, 2]]}"), "dense needs 'units'"},
    {LAYER("type: dense\n  units: 1.5"), ":4: layer 'dense_1': units is 1.5, but must be a whole"},
    {LAYER("type: elu\n  alpha: 0,5"), "alpha must be a number, not '0,5'"},
    {LAYER("{type: relu, activation: sigmod}"), "the nearest is 'sigmoid'"},
    {LAYER("{type: relu, activation: {type: elu, alpah: 1}}"), "the nearest is 'alpha'"},
    {LAYER("{type: relu, activation: add}"), "add lacks its input 'b'"},
    {LAYER("{type: relu, strategy: fuse}"), "unknown strategy 'fuse'; the nearest is 'fused'"},
    {LAYER("{type: relu, from: inptu}"),
     "'inptu' is no input, constant, tensor or earlier layer; the nearest is 'input'"},
    {LAYER("{type: relu, from: [input, input]}"), "`from` lists 2 values, but relu takes 1"},
    {LAYER("{name: a, type: relu}\n- {name: a, type: relu}"),
     ":4: layer 'a': the name 'a' is taken"},
    {LAYER("relu\noutputs: [nothing]"), ":4: 'nothing' is no input"},
    {LAYER("relu\nlabels: [a, b, c]"), ":4: there are 3 labels, but the output 'relu_1' is [2]"},
    {"inputs: {a: 1, b: 1}\nlayers: [relu]", "its first layer needs `from`"},
    {DENSE("bias: false"),
     "it needs `weight:`, or a `weights:` file that holds the tensor 'fc.weight'"},
    {DENSE("weight: false"), "dense cannot do without its weight"},
    {DENSE("weight: [[1], [2]]"), "it looks transposed"},
    {DENSE("weight: [[1, 2], [3]]"), "this list has 1 items, but the first has 2"},
    {DENSE("weight: [[1, two]]"), "not 'two'"},
    {DENSE("weight: [[1, 1e39]]"), "a number that float32 can hold"},
    {DENSE("weight: {shape: [1, 2], values: [1]}"), "do not fill the shape [1, 2]"},
    {DENSE("weight: {type: int32, values: [3000000000]}"), "must be int32"},
    {DENSE("weight: input"), "must be a constant"},
    {DENSE("weight: [[1, 2]], bias: "), "not empty"},
};

START_TEST(the_cause_is_named) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(try_load(cases[_i].text, &model), NNINFER_ERROR_MODEL, cases[_i].message);
    ASSERT_CONTAINS(nninfer_error(), "model.yaml");
    ck_assert_ptr_null(model);
}
END_TEST

START_TEST(missing_files_are_named) {
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(test_path("none.yaml"), NULL, &model), NNINFER_ERROR_FILE,
                 "none.yaml: cannot open");
    ASSERT_FAILS(nninfer_model_load("model.pt", NULL, &model), NNINFER_ERROR_MODEL,
                 "torch.onnx.export");
    ASSERT_FAILS(nninfer_model_load("w.safetensors", NULL, &model), NNINFER_ERROR_MODEL,
                 "no layers");
    ASSERT_FAILS(try_load("input: 1\nweights: none.safetensors", &model), NNINFER_ERROR_FILE,
                 test_format(":2: %s: cannot open", test_path("none.safetensors")));
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, the_cause_is_named, COUNT_OF(cases));
    ADD_TEST(suite, missing_files_are_named);
}
