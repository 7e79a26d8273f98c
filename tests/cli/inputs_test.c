/* Input files as people save them. The model hands its input back, on the reference. */
#include "tests/cli/program.h"

#include <stdlib.h>

static const char clean[] = "1.5 -2 3\n4 0.25 6\n";
static const float values[] = {1.5F, -2, 3, 4, 0.25F, 6};

static void write_model(const char *input) {
    test_write_text("m.yaml", test_format("input: %s\noutputs: [input]", input));
}

static const char *const good_csv[] = {
    "1.5,-2,3\n4,0.25,6",
    "\uFEFF1.5,-2,3\r\n4,0.25,6\r\n",
    "a,b,c\r1.5,-2,3\r4,0.25,6\r",
    "Export 2024\n\n\"x, left\",\"y\nup\",z\n1.5, -2, 3\n\n,,\n4 ,.25,6e0,\n\n",
    "sep=;\na;b;c\n1,500;-2;3\n4;0,25;6\n",
    "a\tb\tc\n1,5\t-2\t3\n4\t0,250\t6\n",
    "\"1,5\",\"-2\",\"3\"\n\"4\",\"0,25\",\"+6\"\n",
    "# from numpy.savetxt\n1.500000e+00 -2.000000e+00 3.000000e+00\n  4   0.25   6\n",
    ",a,b,c\n0,1.5,-2,3\n1,4,0.25,6\n",
    ",0,1,2\n0,1.5,-2,3\n1,4,0.25,6\n",
    ",,a,b,c\n,,1.5,-2,3\n,,4,0.25,6\n",
};

START_TEST(csv_forms_agree) {
    write_model("3");
    test_write_text("x.CSV", good_csv[_i]);
    ck_assert_str_eq(output_of("nninfer m.yaml x.CSV"), clean);
}
END_TEST

static const char *const bad_csv[][2] = {
    {"1,2,3\n4,5\n", "x.csv:2: the row has 2 values, but the input 'input' takes 3"},
    {"1,2,3,4\n", "x.csv:1: the row has 4 values"},
    {"1,,3\n", "x.csv:1: column 2 is empty"},
    {"1,two,3\n4,5,6\n", "x.csv:1: column 2 holds 'two'"},
    {"N/A,N/A,N/A\n4,5,6\n", "x.csv:1: column 1 holds 'N/A'"},
    {"5%,6%,7%\n4,5,6\n", "x.csv:1: column 1 holds '5%'"},
    {"1,2,3\r\ntotal,x,y\r\n", "x.csv:2: column 1 holds 'total'"},
    {"1.5kg,2.5kg,3kg\n4,5,6\n", "x.csv:1: column 1 holds '1.5kg'"},
    {"1,2,1e39\n", "column 3 holds '1e39'"},
    {"1.234;2,5;3\n", "both points and commas"},
    {"\"1,234\",2,3\n", "x.csv:1: a comma before three digits"},
    {"1,5,2,5,3,5\n", "--decimal-comma"},
    {"0,1,2\n1.5,2,3\n", "say --header yes or --header no"},
    {"a,b,c\n", "has no rows"},
    {"", "is empty"},
};

START_TEST(a_doubtful_csv_is_refused) {
    write_model("3");
    test_write_text("x.csv", bad_csv[_i][0]);
    assert_refused("nninfer m.yaml x.csv", 1, bad_csv[_i][1]);
}
END_TEST

START_TEST(options_settle_a_doubtful_csv) {
    write_model("3");
    test_write_text("x.csv", "0,1,2\n1.5,2,3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --header yes"), "1.5 2 3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --header no"), "0 1 2\n1.5 2 3\n");
    write_model("1");
    test_write_text("x.csv", "1,234\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --decimal-comma"), "1.234\n");
}
END_TEST

START_TEST(integers_stay_exact) {
    write_model("{shape: 3, type: int64}");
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
    write_model("3");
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
    write_model("3");
    test_write("a=b.bin", values, sizeof values);
    ck_assert_str_eq(output_of("nninfer m.yaml a=b.bin"), clean);
    ck_assert_str_eq(output_of("cat a=b.bin | nninfer m.yaml input=-"), clean);
    test_write("x.bin", (const float[]){0.54F, 0.54F, 0.7F}, 12); /* all printable */
    ck_assert_str_eq(output_of("nninfer m.yaml x.bin"), "0.54 0.54 0.7\n");
    test_write("x.bin", values, 20);
    assert_refused("nninfer m.yaml x.bin", 1, "20 bytes are not a whole number of rows");
    assert_refused("cat x.bin | nninfer m.yaml -", 1, "20 bytes are not a whole number of rows");
    assert_refused("echo 1.0 2.0 3.0 | nninfer m.yaml -", 1, "is text, not raw float32");
    test_write("x.bin", "\x89PNG\r\n\x1A\n\0\0\0\r", 12);
    assert_refused("nninfer m.yaml x.bin", 1, "is a PNG image");
    assert_refused("nninfer m.yaml .", 1, "directory");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, csv_forms_agree, COUNT_OF(good_csv));
    ADD_LOOP_TEST(suite, a_doubtful_csv_is_refused, COUNT_OF(bad_csv));
    ADD_TEST(suite, options_settle_a_doubtful_csv);
    ADD_TEST(suite, integers_stay_exact);
    ADD_LOOP_TEST(suite, npy_shapes, COUNT_OF(shapes));
    ADD_TEST(suite, npy_layouts_and_pipes);
    ADD_TEST(suite, raw_input);
}
