/* Raw and .npy files as people save them. The model hands its input back, on the reference. */
#include "tests/cli/program.h"

#include <math.h>
#include <stdlib.h>

static const char clean[] = "1.5 -2 3\n4 0.25 6\n";
static const float values[] = {1.5F, -2, 3, 4, 0.25F, 6};

START_TEST(integers_stay_exact) {
    write_echo_model("{shape: 3, type: int64}");
    test_write_text("x.csv", "9007199254740993,2.0,TRUE\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv"), "9007199254740993 2 1\n");
    write_npy("x.npy", "<f4", "(2, 3)", values, sizeof values);
    assert_refused("nninfer m.yaml x.npy", 1, "int64 cannot hold the value 1.5");
}
END_TEST

/* The port, the array's shape, and the shape that comes back; NULL if the array is refused. */
static const char *const shapes[][3] = {
    {"3", "(2, 3)", "(2, 3)"},
    {"6", "(6,)", "(1, 6)"},
    {"1", "(6,)", "(6, 1)"},
    {"[]", "(6,)", "(6,)"},
    {"[2, 3]", "(2, 3)", "(1, 2, 3)"},
    {"[2, 3]", "(1, 6)", "(1, 2, 3)"},
    {"[1, 3]", "(2, 3)", "(2, 1, 3)"},
    {"{shape: [2, 3], batch_axis: false}", "(2, 3)", "(2, 3)"},
    {"{shape: [2, 3], batch_axis: false}", "(1, 2, 3)", "(1, 2, 3)"},
    {"{shape: 3, batch_axis: false}", "(6,)", "(2, 3)"},
    {"3", "(6,)", NULL},
    {"3", "(3, 2)", NULL},
    {"[2, 3]", "(1, 3, 2)", NULL},
};

START_TEST(npy_shapes) {
    const char *const *shape = shapes[_i];
    const char *command = "nninfer m.yaml x.npy -o y.npy";
    test_write_text("m.yaml", test_format("input: %s\noutputs: {input: {batch_axis: %s}}", shape[0],
                                          strstr(shape[0], "false") ? "false" : "true"));
    write_npy("x.npy", "<f4", shape[1], values, sizeof values);
    if (!shape[2]) {
        assert_refused(command, 1, "takes rows of");
        return;
    }
    output_of(command);
    size_t size = 0;
    const char *file = test_read(test_path("y.npy"), &size);
    ASSERT_CONTAINS(file + 10, test_format("'<f4', 'fortran_order': False, 'shape': %s", shape[2]));
    ck_assert_uint_eq(size, 10 + (unsigned char)file[8] + sizeof values);
    ck_assert(memcmp(file + size - sizeof values, (const char *)values, sizeof values) == 0);
}
END_TEST

START_TEST(npy_layouts_and_pipes) {
    write_echo_model("3");
    write_npy_header("f.npy", 1, "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3)}\n",
                     (const double[]){1.5, 4, -2, 0.25, 3, 6}, 6 * sizeof(double));
    ck_assert_str_eq(output_of("nninfer m.yaml f.npy"), clean);
    write_npy("x.npy", "<f4", "(2, 3)", values, sizeof values);
    ck_assert_str_eq(output_of("cat x.npy | nninfer m.yaml -"), clean);
    assert_refused("cat x.npy x.npy | nninfer m.yaml -", 1, "more data than its shape");
    write_npy("x.npy", "<f4", "(3, 3)", values, sizeof values);
    assert_refused("nninfer m.yaml x.npy", 1, "cut short");
    assert_refused("cat x.npy | nninfer m.yaml -", 1, "cut short");
}
END_TEST

START_TEST(raw_input) {
    write_echo_model("3");
    test_write("a=b.bin", values, sizeof values);
    ck_assert_str_eq(output_of("nninfer m.yaml a=b.bin"), clean);
    ck_assert_str_eq(output_of("cat a=b.bin | nninfer m.yaml input=-"), clean);
    test_write("x.bin", (const float[]){0.54F, 0.54F, 0.7F}, 12); /* all printable */
    ck_assert_str_eq(output_of("nninfer m.yaml x.bin"), "0.54 0.54 0.7\n");
    test_write("x.bin", values, 20);
    assert_refused("nninfer m.yaml x.bin", 1, "20 bytes are not a whole number of rows");
    assert_refused("cat x.bin | nninfer m.yaml -", 1, "20 bytes are not a whole number of rows");
}
END_TEST

/* Each element holds its own place in C order. The rows take two chunks. */
START_TEST(fortran_order_is_read_in_chunks) {
    enum { ROWS = 400001, HEIGHT = 2, WIDTH = 3, COUNT = ROWS * HEIGHT * WIDTH };
    float *stored = test_alloc(COUNT, sizeof *stored), *expected = test_alloc(COUNT, sizeof(float));
    size_t length = _i ? ROWS * HEIGHT : ROWS, height = _i ? 1 : HEIGHT;
    for (size_t i = 0; i < COUNT; i++) {
        size_t first = i / WIDTH / height, second = i / WIDTH % height;
        stored[first + length * (second + height * (i % WIDTH))] = expected[i] = (float)i;
    }
    write_echo_model(_i ? "{shape: [2, 3], batch_axis: false}" : "[2, 3]");
    write_npy_header("f.npy", 1,
                     test_format("{'descr': '<f4', 'fortran_order': True, 'shape': %s}\n",
                                 _i ? "(800002, 3)" : "(400001, 2, 3)"),
                     stored, COUNT * sizeof *stored);
    test_write("expected", expected, COUNT * sizeof *expected);
    output_of("nninfer m.yaml f.npy -o - | cmp - expected");
    assert_refused("cat f.npy | nninfer m.yaml -", 1, "cannot be read from a pipe");
}
END_TEST

#define BYTES(text) text, sizeof(text) - 1

/* Each is a whole number of floats. */
static const struct {
    const char *name, *bytes;
    size_t size;
    const char *message;
} mistakes[] = {
    {"x.txt", BYTES("1.0 2.0 3.0\n"), "is text, not raw float32"},
    {"x.txt", BYTES("\uFEFF1;2;3"), "is text, not raw float32"},
    {"x.txt", BYTES("H\u00F6he\n1.5\n2.5\n3.125\n"), "is text, not raw float32"},
    {"x.csv",
     BYTES("\xFF\xFE"
           "1\0,\0"
           "2\0"),
     "is UTF-16 text"},
    {"x.txt",
     BYTES("1\0,\0"
           "2\0\n\0"),
     "is UTF-16 text"},
    {"x.txt",
     BYTES("\0"
           "1\0 \0"
           "2\0\n"),
     "is UTF-16 text"},
    {"x.txt",
     BYTES("\xFF\xFE\x29\x6E\xA6\x5E\n\0"
           "1\0.\0"
           "5\0\n\0"
           "2\0.\0"
           "5\0\n\0"
           "3\0.\0"
           "5\0\n\0"),
     "is UTF-16 text"},
    {"x.pb", BYTES("1.0 2.0 3.0\n"), "is not an ONNX TensorProto"},
    {"x.pb", BYTES("\x08\x03\x10\x01\x4A\x04\0\0\0\0"), "4 bytes, but its shape [3] needs 12"},
    {"x.pb",
     BYTES("\x08\x01\x10\x08\x32\x01"
           "a"),
     "the type string is not supported"},
    {"x.bin", BYTES("\x89PNG\r\n\x1A\n\0\0\0\r"), "is a PNG image"},
    {"x.bin", BYTES("\xFF\xD8\xFF\xE2\x02\x1CICC_PR"), "is a JPEG image"},
    {"x.pgm", BYTES("P5\n1 1\n255\n\x80"), "is a Netpbm image"},
    {"x.npz", BYTES("PK\3\4\x2D\0\0\0"), "numpy.savez"},
    {"x.npy", BYTES("PK\3\4\0\0\x08\x08"), "torch.save"},
    {"x.pt",
     BYTES("\x80\x02\x8A\x0Al\xFC\x9C"
           "F"),
     "is a Python pickle"},
    {"x.csv", BYTES("version https://git-lfs.example\n"), "is a Git LFS pointer"},
    {"x.npy", BYTES("version https://git-lfs.example\n"), "is a Git LFS pointer"},
    {"x.bin", BYTES("\x08\0\0\0\0\0\0\0{\"a\":{}}"), "is a safetensors file"},
};

START_TEST(a_file_of_another_kind_is_named) {
    write_echo_model("1");
    test_write(mistakes[_i].name, mistakes[_i].bytes, mistakes[_i].size);
    assert_refused(test_format("nninfer m.yaml %s", mistakes[_i].name), 1, mistakes[_i].message);
}
END_TEST

START_TEST(raw_values_of_another_type_are_named_or_converted) {
    write_echo_model("3");
    test_write("x.bin", (const double[]){1.5, -2, 3, 4, 0.25, 6}, 48);
    assert_refused("nninfer m.yaml x.bin", 1, "looks like float64 values");
    ck_assert_str_eq(output_of("cat x.bin | nninfer m.yaml - --raw-type float64"), clean);
    ck_assert_str_eq(output_of("nninfer m.yaml x.bin --raw-type=float32 | wc -l"), "4\n");
    double image[300] = {0};
    for (int i = 200; i < 300; i++)
        image[i] = _i ? (float)sin(i) : sin(i);
    test_write("x.bin", image, sizeof image);
    assert_refused("nninfer m.yaml - <x.bin", 1, "add --raw-type float64");
    test_write("x.bin", (const int64_t[]){1, -2, 300}, 24);
    assert_refused("nninfer m.yaml x.bin", 1, "looks like int64 values");
    test_write_text("x.bin", "A B,C ");
    ck_assert_str_eq(output_of("nninfer m.yaml x.bin --raw-type uint8"), "65 32 66\n44 67 32\n");
    assert_refused("nninfer m.yaml x.bin --raw-type uint32 --format raw", 1, "3 values of 4 bytes");
    assert_refused("nninfer m.yaml x.bin --raw-type real", 2, "takes float16, float32");
    write_echo_model("{shape: 3, type: int64}");
    test_write("x.bin", (const double[]){1, 2, 3.5}, 24);
    assert_refused("nninfer m.yaml x.bin", 1, "looks like float64 values");
    assert_refused("nninfer m.yaml x.bin --raw-type float64", 1, "cannot hold the value 3.5");
}
END_TEST

static const float true_floats[][4] = {
    {0, 1, 0, 1},          {0, 2, 0, 3},     {0, 0.7F, 0, 0.3F},
    {NAN, 1, INFINITY, 2}, {1e30F, 1, 2, 3}, {1e-40F, 0, 1e-42F, 1},
};

START_TEST(floats_are_not_taken_for_another_type) {
    write_echo_model("2");
    test_write("x.bin", true_floats[_i], sizeof true_floats[_i]);
    output_of("nninfer m.yaml x.bin -o - | cmp - x.bin");
}
END_TEST

START_TEST(a_format_is_for_names_that_do_not_say) {
    write_echo_model("3");
    write_npy("x.npy", "<f4", "(2, 3)", values, sizeof values);
    test_write_text("x.txt", "a,b,c\n1.5,-2,3\n4,0.25,6\n");
    ck_assert_str_eq(output_of("cat x.txt | nninfer m.yaml - --format csv --columns a..c"), clean);
    ck_assert_str_eq(output_of("nninfer m.yaml x.txt --format=csv"), clean);
    ck_assert_str_eq(output_of("nninfer m.yaml x.npy --format csv"), clean);
    ck_assert_str_eq(output_of("nninfer m.yaml - --format npy <x.npy"), clean);
    assert_refused("nninfer m.yaml x.txt --format npy", 1, ".npy");
    assert_refused("nninfer m.yaml - --format csv <x.npy", 1, "is a .npy file");
    ck_assert_str_eq(output_of("nninfer m.yaml x.txt --format raw -o - | cmp - x.txt"), "");
}
END_TEST

START_TEST(tensor_protos) {
    /* [2, 1] of float32 as raw bytes, and of uint8 in the field for int32. */
    test_write("0.pb", BYTES("\x08\x02\x08\x01\x10\x01\x42\x01"
                             "b\x4A\x08\0\0\xC0\x3F\0\0\0\xC0"));
    test_write("1.pb", BYTES("\x08\x02\x08\x01\x10\x02\x2A\x03\x07\xFF\x01\x42\x01"
                             "a"));
    write_echo_model("[length]");
    ck_assert_str_eq(output_of("nninfer m.yaml 0.pb"), "1.5\n-2\n");
    ck_assert_str_eq(output_of("cat 1.pb | nninfer m.yaml - --format pb"), "7\n255\n");
    test_write_text("m.yaml", "inputs: {a: {shape: 1, type: int64}, b: 1}\noutputs: [a, b]");
    ck_assert_str_eq(output_of("nninfer m.yaml 0.pb 1.pb"), "7 1.5\n255 -2\n");
    assert_refused("nninfer m.yaml a=0.pb b=1.pb", 1, "int64 cannot hold the value 1.5");
    assert_refused("truncate -s 2G big.pb; nninfer m.yaml a=big.pb b=1.pb", 1,
                   "smaller than 2 GiB");
    output_of("rm big.pb");
}
END_TEST

START_TEST(a_folder_is_named) {
    write_echo_model("1");
    assert_refused("mkdir saved; nninfer m.yaml saved", 1, "saved: is a folder");
    assert_refused("nninfer saved m.yaml", 1, "not a folder");
}
END_TEST

START_TEST(tokens_are_not_taken_for_a_signature) {
    write_echo_model("{shape: 2, type: int64}");
    test_write("x.bin", (const int64_t[]){101, '{' | '"' << 8}, 16);
    ck_assert_str_eq(output_of("nninfer m.yaml x.bin"), "101 8827\n");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_TEST(suite, integers_stay_exact);
    ADD_LOOP_TEST(suite, npy_shapes, COUNT_OF(shapes));
    ADD_TEST(suite, npy_layouts_and_pipes);
    ADD_TEST(suite, raw_input);
    ADD_LOOP_TEST(suite, fortran_order_is_read_in_chunks, 2);
    ADD_LOOP_TEST(suite, a_file_of_another_kind_is_named, COUNT_OF(mistakes));
    ADD_LOOP_TEST(suite, raw_values_of_another_type_are_named_or_converted, 2);
    ADD_LOOP_TEST(suite, floats_are_not_taken_for_another_type, COUNT_OF(true_floats));
    ADD_TEST(suite, a_format_is_for_names_that_do_not_say);
    ADD_TEST(suite, tensor_protos);
    ADD_TEST(suite, a_folder_is_named);
    ADD_TEST(suite, tokens_are_not_taken_for_a_signature);
}
