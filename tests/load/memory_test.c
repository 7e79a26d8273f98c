/* Models whose files are in the caller's memory. */
#include "tests/load/fixtures.h"

static const char MODEL[] = "input: 2\nweights: ./w.safetensors\nlayers:\n"
                            "  - {name: fc, type: dense, units: 1, bias: parts/b.npy}\n";

/* Moves a file into memory, at an odd address. */
static nninfer_file take(const char *name, const char *path) {
    nninfer_file file = {.name = name};
    const char *data = test_read(path, &file.bytes);
    file.data = memcpy((char *)test_alloc(file.bytes + 1, 1) + 1, data, file.bytes);
    return file;
}

static nninfer_status load(const nninfer_file *files, size_t count, nninfer_model **model) {
    nninfer_model_options options = {.size = sizeof options, .files = files, .file_count = count};
    return nninfer_model_load(files->name, &options, model);
}

START_TEST(a_yaml_model_finds_its_weights_there_and_keeps_none_of_the_memory) {
    const char *header =
        "{\"fc.weight\":{\"dtype\":\"F32\",\"shape\":[1,2],\"data_offsets\":[0,8]}}";
    const nninfer_file files[] = {
        take("a/m.yaml", test_write_text("m", MODEL)),
        take("a/w.safetensors", write_safetensors("w", header, (const float[]){2, 3}, 8)),
        take("./a/parts/b.npy", write_npy("b", "<f4", "(1,)", &(float){10}, 4))};
    nninfer_model *model = NULL;
    ASSERT_FAILS(load(files, 2, &model), NNINFER_ERROR_FILE,
                 "a/parts/b.npy: is not among the files");
    ASSERT_OK(load(files, 3, &model));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        memset((void *)files[i].data, 0xFF, files[i].bytes);
    assert_model_gives(model, VALUES(1, 2), VALUES(18));
    nninfer_model_release(model);
}
END_TEST

static void run_reference(nninfer_model *model, float *output) {
    nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_open_model(model, &options, &session));
    ASSERT_OK(
        nninfer_run(session, test_random(nninfer_model_input(model, 0)->elements, 1), output, 1));
    nninfer_close(session);
    nninfer_model_release(model);
}

START_TEST(an_onnx_model_finds_its_side_file_there_and_never_on_disk) {
    const char *path = "tests/onnx/cases/torch-dynamo-gated-block/model.onnx";
    const char *side = test_format("%s.data", path);
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_load(path, NULL, &model));
    size_t count = nninfer_model_output(model, 0)->elements;
    float *expected = test_alloc(count, sizeof(float)), *got = test_alloc(count, sizeof(float));
    run_reference(model, expected);
    const nninfer_file files[] = {take("model.onnx", path), take("model.onnx.data", side)};
    ASSERT_OK(load(files, 2, &model));
    run_reference(model, got);
    ck_assert_mem_eq(got, expected, count * sizeof(float));
    ck_assert_int_ne(load(&(nninfer_file){path, files->data, files->bytes}, 1, &model), NNINFER_OK);
    ASSERT_CONTAINS(nninfer_error(), "model.onnx.data: is not among the files");
    ASSERT_FAILS(load(&(nninfer_file){"m.onnx", NULL, 5}, 1, &model), NNINFER_ERROR_ARGUMENT,
                 "lacks");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_yaml_model_finds_its_weights_there_and_keeps_none_of_the_memory);
    ADD_TEST(suite, an_onnx_model_finds_its_side_file_there_and_never_on_disk);
}
