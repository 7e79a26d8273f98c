/* Safetensors and .npy files, in every type and layout. */
#include "nninfer/npy.h"
#include "tests/load/fixtures.h"

#include <math.h>

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *dtype, *descr; /* its name in safetensors and in NumPy, if it has one */
    const char *bytes;
    size_t size;
    double first, second;
} numbers[] = {
    {"F32", "<f4", BYTES("\0\0\xC0\x3F\0\0\0\xC0"), 1.5, -2},
    {"F64", "<f8", BYTES("\0\0\0\0\0\0\xF8\x3F\0\0\0\0\0\0\0\xC0"), 1.5, -2},
    {"F16", "<f2", BYTES("\0\x3E\xFF\xFB"), 1.5, -65504},
    {"F16", "<f2", BYTES("\x03\0\0\xFC"), 0x3p-24, -INFINITY},
    {"BF16", NULL, BYTES("\xC0\x3F\0\xC0"), 1.5, -2},
    {NULL, ">f4", BYTES("\x3F\xC0\0\0\xC0\0\0\0"), 1.5, -2},
    {NULL, ">f8", BYTES("\x3F\xF8\0\0\0\0\0\0\xC0\0\0\0\0\0\0\0"), 1.5, -2},
    {NULL, "float32", BYTES("\0\0\xC0\x3F\0\0\0\xC0"), 1.5, -2},
    {NULL, ">e", BYTES("\x3E\0\xC0\0"), 1.5, -2},
    {NULL, "=i2", BYTES("\x02\x01\xFE\xFF"), 258, -2},
    {NULL, ">i2", BYTES("\x01\x02\xFF\xFE"), 258, -2},
    {"I8", "|i1", BYTES("\x7F\x80"), 127, -128},
    {"U8", "|u1", BYTES("\x7F\x80"), 127, 128},
    {"I16", "<i2", BYTES("\x02\x01\xFE\xFF"), 258, -2},
    {"U16", "<u2", BYTES("\x02\x01\xFE\xFF"), 258, 65534},
    {"I32", "<i4", BYTES("\x01\0\0\0\xFE\xFF\xFF\xFF"), 1, -2},
    {"U32", "<u4", BYTES("\x01\0\0\0\xFE\xFF\xFF\xFF"), 1, 4294967294},
    {"I64", "<i8", BYTES("\0\0\0\0\x01\0\0\0\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), 0x1p32, -2},
    {"U64", "<u8", BYTES("\0\0\0\0\x01\0\0\0\x02\0\0\0\0\0\0\0"), 0x1p32, 2},
    {"BOOL", "|b1", BYTES("\x02\0"), 1, 0},
};

static const char show_npy[] = "input: 1\noutputs: {y: w.npy}";
static const char show_tensor[] = "input: 1\nweights: w.safetensors\noutputs: [w]";

START_TEST(every_type_is_read) {
    if (numbers[_i].descr) {
        write_npy("w.npy", numbers[_i].descr, "(2,)", numbers[_i].bytes, numbers[_i].size);
        assert_gives(show_npy, VALUES(0), VALUES(numbers[_i].first, numbers[_i].second));
    }
    if (numbers[_i].dtype) {
        const char *header =
            test_format("{'__metadata__':{'a':'b\\u0000'},'unused':{'dtype':'F8_E5M2'},"
                        "'w':{'dtype':'%s','shape':[2],'data_offsets':[0,%zu]}} ",
                        numbers[_i].dtype, numbers[_i].size);
        write_safetensors("w.safetensors", header, numbers[_i].bytes, numbers[_i].size);
        assert_gives(show_tensor, VALUES(0), VALUES(numbers[_i].first, numbers[_i].second));
    }
}
END_TEST

static const struct {
    const char *version, *descr;
    size_t size;
    nninfer_type type;
} integers[] = {
    {"", "|u1", 1, NNINFER_INT32},           {"version: 1", "<i2", 2, NNINFER_INT32},
    {"version: 1", "<u4", 4, NNINFER_INT64}, {"", "<u8", 8, NNINFER_INT64},
    {"version: 2", "|u1", 1, NNINFER_UINT8}, {"version: 2", "<u8", 8, NNINFER_UINT64},
};

START_TEST(the_version_decides_the_type_of_integers) {
    write_npy("w.npy", integers[_i].descr, "(1,)", "\x07\0\0\0\0\0\0", integers[_i].size);
    nninfer_model *model = load_text(test_format(
        "%s\ninput: {shape: 1, type: int64}\nlayers: [{type: gather, from: [w.npy, input]}]",
        integers[_i].version));
    ck_assert_int_eq(nninfer_model_output(model, 0)->type, integers[_i].type);
    assert_model_gives(model, VALUES(0), VALUES(7));
    nninfer_model_release(model);
}
END_TEST

START_TEST(every_npy_version_in_fortran_order) {
    const float stored[] = {1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12};
    const char *header =
        test_format("{\"shape\":(2L, 2L, 3L),\n\t'fortran_order':True,'descr':'<f4'}%300s\n", "");
    write_npy_header("w.npy", _i + 1, header, stored, sizeof stored);
    assert_gives(show_npy, VALUES(0), VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
}
END_TEST

START_TEST(a_scalar_and_an_empty_tensor_are_read) {
    write_safetensors("w.safetensors",
                      "{'w':{'dtype':'F32','shape':[],'data_offsets':[0,4]},"
                      "'none':{'dtype':'F32','shape':[0],'data_offsets':[4,4]}}",
                      &(float){5}, 4);
    assert_gives("input: 1\nweights: w.safetensors\n"
                 "layers: [{type: concat, from: [none, input], axis: 0}, {type: add, b: w}]",
                 VALUES(1), VALUES(6));
}
END_TEST

START_TEST(tensors_may_not_share_their_bytes) {
    nninfer_model *model = NULL;
    write_safetensors("w.safetensors",
                      "{'v':{'dtype':'F32','shape':[],'data_offsets':[0,4]},"
                      "'w':{'dtype':'F32','shape':[],'data_offsets':[0,4]}}",
                      &(float){5}, 4);
    ASSERT_FAILS(try_load("input: 1\nweights: w.safetensors\noutputs: [v, w]", &model),
                 NNINFER_ERROR_MODEL, "overlap");
    /* The sizes add up to the file's, and one of the two is never read. */
    write_safetensors("w.safetensors",
                      "{'w':{'dtype':'F32','shape':[2],'data_offsets':[4,12]},"
                      "'v':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}",
                      (const float[4]){0}, 16);
    ASSERT_FAILS(try_load("input: 1\nweights: w.safetensors\noutputs: [v]", &model),
                 NNINFER_ERROR_MODEL, "the tensors 'v' and 'w' overlap");
}
END_TEST

START_TEST(halves_are_converted_and_described) {
    nninfer_array array = {NNINFER_NUMBER_FLOAT, 8, .shape = {1, {2}}};
    const double stored[] = {1.5, 70000};
    uint16_t half = 0;
    char header[NNINFER_NPY_HEADER_BYTES];
    ASSERT_OK(nninfer_array_read(&array, stored, 0, 1, NNINFER_FLOAT16, &half));
    ck_assert_uint_eq(half, 0x3E00);
    ASSERT_FAILS(nninfer_array_read(&array, stored, 1, 1, NNINFER_FLOAT16, &half),
                 NNINFER_ERROR_INPUT, "70000");
    ASSERT_OK(nninfer_npy_write_header(NNINFER_FLOAT16, &array.shape, header));
    ASSERT_OK(nninfer_npy_read_header(header, sizeof header, &array));
    ck_assert(nninfer_array_is_native(&array, NNINFER_FLOAT16));
}
END_TEST

START_TEST(a_large_tensor_is_whole) {
    enum { COUNT = 2500001 };
    float *values = test_alloc(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (float)i;
    write_npy("w.npy", "<f4", "(2500001,)", values, COUNT * sizeof *values);
    assert_gives("input: 1\nlayers: [{type: slice, x: w.npy, starts: 0, steps: 1250000}]",
                 VALUES(0), VALUES(0, 1250000, 2500000));
}
END_TEST

static void write_state_dict(const char *bias) {
    write_safetensors(
        "w.safetensors",
        test_format("{'fc.weight':{'dtype':'F32','shape':[1,2],'data_offsets':[4,12]},"
                    "'%s':{'dtype':'F32','shape':[1],'data_offsets':[0,4]}}",
                    bias),
        (const float[]){100, 1, 10}, 12);
}

#define FROM_FILE(layer) \
    "input: 2\nweights: w.safetensors\nlayers: [{type: dense, units: 1, " layer "}]"

START_TEST(a_layer_finds_its_tensors) {
    write_state_dict("fc.bias");
    assert_gives(FROM_FILE("name: fc"), VALUES(1, 2), VALUES(121));
    assert_gives(FROM_FILE("name: fc, bias: true"), VALUES(1, 2), VALUES(121));
    assert_gives(FROM_FILE("name: fc, bias: false"), VALUES(1, 2), VALUES(21));
    assert_gives(FROM_FILE("weight: fc.weight, bias: [5]"), VALUES(1, 2), VALUES(26));
}
END_TEST

START_TEST(a_mistyped_bias_is_not_dropped) {
    nninfer_model *model = NULL;
    write_state_dict("fc.bais");
    ASSERT_FAILS(
        try_load(FROM_FILE("name: fc"), &model), NNINFER_ERROR_MODEL,
        "no tensor 'fc.bias'; the nearest is 'fc.bais'; if it has none, say `bias: false`");
    ASSERT_FAILS(try_load(FROM_FILE("weight: fc.weight"), &model), NNINFER_ERROR_MODEL,
                 "`bias: false`");
}
END_TEST

START_TEST(weights_may_be_in_several_files) {
    const char *text = "input: 2\nweights: [w.safetensors, v.safetensors]\n"
                       "layers: [{name: fc, type: dense, units: 1}]";
    write_safetensors("v.safetensors",
                      "{'fc.bias':{'dtype':'F32','shape':[1],'data_offsets':[0,4]}}", &(float){7},
                      4);
    write_state_dict("other");
    assert_gives(text, VALUES(1, 2), VALUES(28));
    write_state_dict("fc.bias");
    nninfer_model *model = NULL;
    ASSERT_FAILS(try_load(text, &model), NNINFER_ERROR_MODEL, "hold a tensor 'fc.bias'");
}
END_TEST

START_TEST(a_model_outlives_its_files) {
    write_state_dict("fc.bias");
    nninfer_model *model = load_text(FROM_FILE("name: fc"));
    test_write_text("w.safetensors", "");
    assert_model_gives(model, VALUES(1, 2), VALUES(121));
    nninfer_model_release(model);
}
END_TEST

static const char *const bad_entries[][2] = {
    {"{'dtype':'F32','shape':[3],'data_offsets':[0,12]}", "cut short"},
    {"{'dtype':'F32','shape':[3],'data_offsets':[0,8]}", "do not match"},
    {"{'dtype':'F32','shape':[1],'data_offsets':[-4,0]}", "do not match"},
    {"{'dtype':'F32','shape':[4611686018427387904],'data_offsets':[0,0]}", "do not match"},
    {"{'dtype':'F8_E4M3','shape':[8],'data_offsets':[0,8]}", "F8_E4M3 is not supported"},
    {"{'dtype':'F32','shape':2,'data_offsets':[0,8]}", "its shape"},
    {"{'dtype':'F32','shape':[2]}", "damaged"},
    {"1,'w':2", "damaged header"},
};

START_TEST(a_bad_safetensors_entry_is_named) {
    nninfer_model *model = NULL;
    write_safetensors("w.safetensors", test_format("{'w':%s}", bad_entries[_i][0]), "12345678", 8);
    ASSERT_FAILS(try_load(show_tensor, &model), NNINFER_ERROR_MODEL, bad_entries[_i][1]);
}
END_TEST

START_TEST(other_files_are_named) {
    nninfer_model *model = NULL;
    test_write_text("w.safetensors", "version https://git-lfs.example/spec/v1\n");
    ASSERT_FAILS(try_load(show_tensor, &model), NNINFER_ERROR_MODEL, "Git LFS pointer");
    test_write_text("w.safetensors", "<!DOCTYPE html>");
    ASSERT_FAILS(try_load(show_tensor, &model), NNINFER_ERROR_MODEL, "is a web page");
    test_write("w.safetensors", BYTES("PK\3\4\0\0\x08\x08\0\0"));
    ASSERT_FAILS(try_load(show_tensor, &model), NNINFER_ERROR_MODEL, "torch.save");
    write_npy("w.npy", "|O", "(1,)", "", 0);
    ASSERT_FAILS(try_load(show_npy, &model), NNINFER_ERROR_MODEL, "w.npy: holds Python objects");
    write_npy("w.npy", "<f8", "(1,)", &(double){1e300}, 8);
    ASSERT_FAILS(try_load(show_npy, &model), NNINFER_ERROR_MODEL, "float32 cannot hold");
}
END_TEST

START_TEST(a_file_cut_anywhere_is_refused) {
    write_state_dict("fc.bias");
    write_npy("w.npy", "<f4", "(2,)", "12345678", 8);
    const char *name = _i ? "w.npy" : "w.safetensors";
    size_t size = 0;
    const char *whole = test_read(test_path(name), &size);
    while (size--) {
        nninfer_model *model = NULL;
        test_write(name, whole, size);
        ASSERT_FAILS(try_load(_i ? show_npy : FROM_FILE("name: fc"), &model), NNINFER_ERROR_MODEL,
                     name);
    }
}
END_TEST

START_TEST(only_whole_numbers_become_integers) {
    nninfer_array array = {NNINFER_NUMBER_FLOAT, 8, .shape = {1, {3}}};
    const double stored[] = {-3, 0.5, 0x1p31};
    int32_t value = 0;
    ASSERT_OK(nninfer_array_read(&array, stored, 0, 1, NNINFER_INT32, &value));
    ck_assert_int_eq(value, -3);
    ASSERT_FAILS(nninfer_array_read(&array, stored, 1, 1, NNINFER_INT32, &value),
                 NNINFER_ERROR_INPUT, "0.5");
    ASSERT_FAILS(nninfer_array_read(&array, stored, 2, 1, NNINFER_INT32, &value),
                 NNINFER_ERROR_INPUT, "2147483648");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, every_type_is_read, COUNT_OF(numbers));
    ADD_LOOP_TEST(suite, the_version_decides_the_type_of_integers, COUNT_OF(integers));
    ADD_LOOP_TEST(suite, every_npy_version_in_fortran_order, 3);
    ADD_TEST(suite, a_scalar_and_an_empty_tensor_are_read);
    ADD_TEST(suite, tensors_may_not_share_their_bytes);
    ADD_TEST(suite, halves_are_converted_and_described);
    ADD_TEST(suite, a_large_tensor_is_whole);
    ADD_TEST(suite, a_layer_finds_its_tensors);
    ADD_TEST(suite, a_mistyped_bias_is_not_dropped);
    ADD_TEST(suite, weights_may_be_in_several_files);
    ADD_TEST(suite, a_model_outlives_its_files);
    ADD_LOOP_TEST(suite, a_bad_safetensors_entry_is_named, COUNT_OF(bad_entries));
    ADD_TEST(suite, other_files_are_named);
    ADD_LOOP_TEST(suite, a_file_cut_anywhere_is_refused, 2);
    ADD_TEST(suite, only_whole_numbers_become_integers);
}
