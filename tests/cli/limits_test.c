/* Files past the readers' limits are refused under a cap on memory and processor time, and large
 * ones within the limits are read. */
#include "tests/cli/program.h"

#include <stdlib.h>

#define CAPPED(kibibytes) "ulimit -v " #kibibytes "; ulimit -t 20; "

/* `repeat TEXT COUNT` prints the text that many times. */
#define SHELL_HELPERS "repeat() { yes -- \"$1\" | head -n $2 | tr -d '\\n'; }; "

#define WEIGHTS "echo '{input: 1, weights: w, outputs: [input]}' >m.yaml; "

/* What makes m.yaml or x.csv, and the message. */
static const char *const excesses[][2] = {
    {"truncate -s 65M m.yaml", "is larger than 64 MiB"},
    {"repeat [ 1000000 >m.yaml", "nest more than 32 deep"},
    {"{ echo [; repeat 1, 10000000; } >m.yaml", "more than 2097152 values"},
    {"{ printf 'name: &a '; repeat a 1000000; printf '\\nlabels: ['; repeat '*a,' 100000; } "
     ">m.yaml",
     "with aliases expanded"},
    {"{ printf 'input: 1\\nlayers: ['; repeat relu, 1000000; echo ]; } >m.yaml", "100000 layers"},
    {"{ printf 'input: 1\\nweights: ['; repeat w, 1025; echo ]; } >m.yaml",
     "at most 1024 files of weights"},
    {WEIGHTS "printf '\\0\\0\\0\\6\\0\\0\\0\\0{' >w; truncate -s 101M w", "exceed 100 MB"},
    {WEIGHTS "{ printf '\\0\\0\\0\\1\\0\\0\\0\\0['; repeat {}, 6000000; } >w", "2097152 values"},
    {"echo '{input: 1, outputs: {y: w.npy}}' >m.yaml; "
     "printf '\\223NUMPY\\2\\0\\377\\377\\377\\377' >w.npy",
     "damaged .npy header"},
    {"repeat 1 5000000 >x.csv", "x.csv:1: the line is longer than 4194368 bytes"},
    {"{ echo '\"'; yes 1 | head -n 3000000; } >x.csv", "or a quote is never closed"},
    {"repeat 1, 2000000 >x.csv", "the row has 2000000 values"},
    {"{ echo 1; printf 0.; repeat 1 400; } >x.csv", "x.csv:2: column 1 holds '0.111"},
    {"yes words | head -n 101 >x.csv", "x.csv:101: more than 100 lines hold text"},
};

START_TEST(an_excess_is_refused) {
    write_echo_model("1");
    test_write_text("x.csv", "1\n");
    output_of(test_format(SHELL_HELPERS "(%s) 2>/dev/null", excesses[_i][0]));
    assert_refused(CAPPED(400000) "nninfer m.yaml x.csv", 1, excesses[_i][1]);
}
END_TEST

START_TEST(a_million_inline_weights_and_columns_are_read) {
    output_of(SHELL_HELPERS "exec 2>/dev/null; { repeat 0.25, 999999; echo 0.25; } >x.csv; "
                            "echo \"{input: 1000000, layers: [{type: dense, units: 1, "
                            "weight: [[$(cat x.csv)]]}]}\" >m.yaml");
    ck_assert_str_eq(output_of(CAPPED(400000) "nninfer m.yaml x.csv"), "62500\n");
}
END_TEST

/* The input is larger than the memory that the program may have. */
START_TEST(memory_does_not_grow_with_the_rows) {
    test_write_text("m.yaml", "input: 1000\nlayers: [{type: slice, starts: 0, ends: 1}]");
    write_npy_header("f.npy", 1, "{'descr':'<f8','fortran_order':True,'shape':(20000,1000)}\n", "",
                     0);
    static const char *const commands[] = {
        "truncate -s 160000000 x.bin; nninfer m.yaml x.bin -o - | wc -c",
        "head -c 160000000 /dev/zero | nninfer m.yaml - -o - | wc -c",
        "truncate -s +160000000 f.npy; nninfer m.yaml f.npy -o - | wc -c"};
    ck_assert_str_eq(output_of(test_format(CAPPED(120000) "%s", commands[_i])),
                     _i < 2 ? "160000\n" : "80000\n");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, an_excess_is_refused, COUNT_OF(excesses));
    ADD_TEST(suite, a_million_inline_weights_and_columns_are_read);
    ADD_LOOP_TEST(suite, memory_does_not_grow_with_the_rows, 3);
}
