/* The main job from end to end: results, progress, and the files that it leaves. */
#include "tests/cli/program.h"

#define XOR "nninfer $MODELS/xor.yaml "

START_TEST(the_samples_run) {
    ck_assert_str_eq(output_of(XOR "$MODELS/xor.csv"), "0\n1\n1\n0\n");
    /* The data set's own labels for these images. */
    ck_assert_str_eq(output_of("nninfer $MODELS/mlp.yaml $MODELS/input.bin --top 1 | cut -f1"),
                     "Ankle boot\nPullover\nTrouser\nTrouser\nShirt\nTrouser\nCoat\nShirt\n");
}
END_TEST

#define PORTS "nninfer ports.yaml --device reference "

static void write_ports(void) {
    test_write_text("ports.yaml",
                    "inputs: {a: 3, b: 1}\nconstants: {fixed: [7, 8]}\nlayers:\n"
                    "- {name: /net/sum, type: add, from: [a, b]}\n"
                    "- {name: best, type: argmax, axis: 0}\n"
                    "outputs: [best, /net/sum, fixed]\nlabels: [x, \"y\\e[2J\", z]\n");
    test_write_text("a.csv", "1,3,2\n6,5,4\n");
    test_write_text("b.csv", "10\n20\n");
}

START_TEST(several_inputs_and_outputs) {
    write_ports();
    ck_assert_str_eq(output_of(PORTS "b=b.csv a=a.csv"), "1 11 13 12 7 8\n0 26 25 24 7 8\n");
    ck_assert_str_eq(
        output_of(PORTS "a=a.csv b=b.csv -o /net/sum=s.csv -o best=i.raw "
                        "-o fixed=f.csv -o best=i.csv && cat s.csv f.csv i.csv && wc -c <i.raw"),
        "11,13,12\n26,25,24\n7,8\n1\n0\n16\n");
    ck_assert_str_eq(output_of(PORTS "a=a.csv b=b.csv --only best"), "1\n0\n");
    ck_assert_str_eq(output_of(PORTS "a=a.csv b=b.csv --top 2"),
                     "y?[2J\t13\tz\t12\nx\t26\ty?[2J\t25\n");
}
END_TEST

START_TEST(ports_must_be_named) {
    write_ports();
    assert_refused(PORTS "a.csv b.csv", 2, "NAME=FILE, name one of the model's inputs: a, b");
    assert_refused(PORTS "a=a.csv", 2, "the input 'b' is missing");
    assert_refused(PORTS "a=a.csv c=b.csv", 2, "no input 'c'");
    assert_refused(PORTS "a=a.csv b=b.csv -o y.npy", 2, "best, /net/sum, fixed");
    assert_refused(PORTS "a=a.csv b=b.csv -o best=y -o fixed=./y", 2, "twice");
    assert_refused(PORTS "a=a.csv b=b.csv --trace - >/dev/null", 2, "share standard output");
    test_write_text("b.csv", "10\n");
    assert_refused(PORTS "a=a.csv b=b.csv", 1, "b.csv ends after row 1, but a.csv goes on");
}
END_TEST

START_TEST(an_index_out_of_range_is_an_error) {
    test_write_text("m.yaml", "input: {shape: [], type: int64}\n"
                              "layers: [{name: words, type: gather, from: [[10, 20], input]}]");
    const char *command = _i ? "nninfer m.yaml x.csv --device reference" : "nninfer m.yaml x.csv";
    test_write_text("x.csv", "1\n-2\n");
    ck_assert_str_eq(output_of(command), "20\n10\n");
    for (const char *const *index = (const char *[]){"2", "-3", "4294967296", NULL}; *index;
         index++) {
        test_write_text("x.csv", test_format("1\n%s\n", *index));
        assert_refused(command, 1, "layer 'words': an index is out of range");
    }
}
END_TEST

/* More than two chunks. */
static const size_t MANY_ROWS = 3000001;

static void write_many_rows(void) {
    float *rows = test_alloc(2 * MANY_ROWS, sizeof *rows);
    for (size_t i = 0; i < MANY_ROWS; i++) {
        rows[2 * i] = (float)(i % 3 == 0);
        rows[2 * i + 1] = (float)(i % 7 == 0);
    }
    test_write("many.bin", rows, 2 * MANY_ROWS * sizeof *rows);
}

static void assert_one_story(const char *lines) {
    size_t starts = 0, ends = 0, layers = 0;
    json_int_t reached[2] = {0};
    for (const char *line = lines; *line; line = strchr(line, '\n') + 1) {
        json_t *event = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
        const char *kind = "";
        json_int_t index = 0, done = 0;
        ck_assert(!json_unpack(event, "{s:s, s?I, s?I}", "event", &kind, "index", &index,
                               "rows_done", &done));
        ck_assert_uint_eq(ends, 0);
        ck_assert(starts == 0 || strcmp(kind, "compile") != 0);
        starts += !strcmp(kind, "start");
        ends += !strcmp(kind, "done");
        if (!strcmp(kind, "layer")) {
            ck_assert(starts == 1 && index == (json_int_t)(layers++ % 2) && done > reached[index]);
            reached[index] = done;
        }
        json_decref(event);
    }
    ck_assert(starts == 1 && ends == 1 && layers >= 6);
    ck_assert(reached[0] == (json_int_t)MANY_ROWS && reached[1] == reached[0]);
}

START_TEST(many_chunks_are_one_run) {
    write_many_rows();
    outcome result = shell(_i ? "cat many.bin | " XOR "- -o y.npy --progress json"
                              : XOR "many.bin -o y.npy --progress json");
    ck_assert_msg(result.status == 0, "%.1000s", result.err);
    assert_one_story(result.err);
    size_t size = 0, wrong = 0;
    const char *file = test_read(test_path("y.npy"), &size);
    ASSERT_CONTAINS(file + 10, "(3000001, 1)");
    ck_assert_uint_eq(size, 256 + MANY_ROWS * sizeof(float));
    for (size_t i = 0; i < MANY_ROWS; i++)
        wrong += ((const float *)(file + 256))[i] != (float)((i % 3 == 0) != (i % 7 == 0));
    ck_assert_uint_eq(wrong, 0);
}
END_TEST

START_TEST(the_bar_and_the_trace) {
    outcome result = shell(XOR "$MODELS/xor.csv --progress bar --trace trace.json");
    ck_assert_str_eq(result.out, "0\n1\n1\n0\n");
    ASSERT_CONTAINS(result.err, "[################] done  4/4 rows");
    json_t *trace = json_of("cat trace.json"), *span = NULL;
    size_t i = 0, dispatches = 0;
    json_array_foreach (json_object_get(trace, "traceEvents"), i, span)
        if (!strcmp(json_string_value(json_object_get(span, "name")), "hidden + out"))
            dispatches += json_real_value(json_object_get(span, "dur")) > 0;
    ck_assert_uint_eq(dispatches, 1);
    json_decref(trace);
}
END_TEST

static void assert_untouched(void) { ck_assert_str_eq(output_of("cat kept*"), "precious"); }

START_TEST(a_failure_leaves_the_output_alone) {
    write_many_rows();
    test_write_text("kept", "precious");
    assert_refused("{ cat many.bin; echo; } | " XOR "- -o kept", 1, "not a whole number of rows");
    assert_untouched();
    assert_refused("(ulimit -f 4000; " XOR "many.bin -o kept --device reference)", 1,
                   "kept: cannot write");
    assert_untouched();
    assert_refused(XOR "$MODELS/xor.csv -o kept --device 99", 3, "99");
    assert_untouched();
    assert_refused(XOR "$MODELS/xor.csv -o none/y.npy", 1, "none/y.npy: cannot write");
}
END_TEST

START_TEST(an_interrupt_leaves_the_output_alone) {
    test_write_text("kept", "precious");
    /* Once the writer is through the pipe's buffer, the program is reading rows. */
    outcome result =
        shell("mkfifo pipe; " XOR "pipe -o kept & exec 3>pipe\n"
              "head -c 4000000 /dev/zero >&3; ls kept* | wc -l; kill -INT $!; wait $!");
    ck_assert_int_eq(result.status, 130);
    ck_assert_str_eq(result.out, "2\n");
    assert_untouched();
}
END_TEST

START_TEST(an_output_keeps_its_link_and_mode) {
    ck_assert_str_eq(
        output_of("echo old >real.csv; chmod 640 real.csv; ln -s real.csv link.csv\n" XOR
                  "$MODELS/xor.csv -o link.csv; cat real.csv; stat -c %a real.csv"),
        "0\n1\n1\n0\n640\n");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, the_samples_run);
    ADD_TEST(suite, several_inputs_and_outputs);
    ADD_TEST(suite, ports_must_be_named);
    ADD_LOOP_TEST(suite, an_index_out_of_range_is_an_error, 2);
    ADD_LOOP_TEST(suite, many_chunks_are_one_run, 2);
    ADD_TEST(suite, the_bar_and_the_trace);
    ADD_TEST(suite, a_failure_leaves_the_output_alone);
    ADD_TEST(suite, an_interrupt_leaves_the_output_alone);
    ADD_TEST(suite, an_output_keeps_its_link_and_mode);
}
