/* Names and labels stay text, wherever they go. */
#include "tests/cli/program.h"

/* In YAML's escapes: a colour, a window's title, CSI, a change of direction, a new line, and the
 * ends of a comment and a string. */
#define MARK "Marked\\e[31m\\e]0;\\a\\x9B\\u202E\\r\\n*/\\\"\u00E9"
#define AS_IS "Marked\033[31m\033]0;\a\xC2\x9B\xE2\x80\xAE\r\n*/\"\u00E9"
#define SHOWN "Marked?[31m?]0;?????*/\"\u00E9"

/* The file's name, which the model takes, is not UTF-8. */
#define FILE_NAME "m\x9B\xC3_\xED\xA0\x80\u00E9"
#define FILE_SHOWN "m??_???\u00E9"
#define MODEL "'" FILE_NAME ".yaml' "

static void write_model(void) {
    test_write_text(FILE_NAME ".yaml",
                    "inputs: {\"in" MARK "\": 2}\n"
                    "constants: {\"b" MARK "\": [1, 2]}\n"
                    "layers: [{name: \"" MARK "\", type: add, b: \"b" MARK "\"}]\n"
                    "labels: [a, \"" MARK "\"]");
    test_write_text("x.csv", "1,2\n");
}

static void assert_printable(const char *text) {
    for (; *text; text++) {
        if (!strncmp(text, "\u00E9", 2))
            text++;
        else if (!strncmp(text, "\033[K", 3)) /* the bar's own */
            text += 2;
        else
            ck_assert_msg((*text >= ' ' && *text <= '~') || strchr("\t\n\r", *text), "%.99s", text);
    }
}

static const char *const commands[][2] = {
    {MODEL "x.csv --top 1", SHOWN "\t4\n"},
    {MODEL "x.csv --progress bar", "loading " FILE_SHOWN ".yaml"},
    {MODEL "x.csv --progress bar", "Marked?[31m?]0;? 1/1"},
    {"explain " MODEL, "  " SHOWN ": add"},
    {"explain " MODEL, FILE_SHOWN ", 1 row"},
    {"verify " MODEL "--strategy fused --batch 1", SHOWN},
    {"bench " MODEL "--runs 1", FILE_SHOWN ", batch 1"},
    {MODEL "y=x.csv", "it has: in" SHOWN "\n"},
    {"'a\nb.yaml' x.csv", "a?b.yaml: cannot open"},
    {MODEL "x.csv --strategy 'a\nb'", "not 'a?b'\nSee"},
    {MODEL "'\033[2J.csv'", "?[2J.csv: cannot open"},
};

START_TEST(a_terminal_gets_no_controls) {
    write_model();
    outcome result = shell(test_format("nninfer %s 2>&1", commands[_i][0]));
    assert_printable(result.out);
    ASSERT_CONTAINS(result.out, commands[_i][1]);
}
END_TEST

static void assert_json_names(const char *command, const char *format, const char *key,
                              const char *expected) {
    const char *text = output_of(command), *name = "";
    assert_printable(text);
    json_t *value = json_loads(text, 0, NULL);
    ck_assert_msg(!json_unpack(value, format, key, &name), "%.1000s", text);
    ck_assert_str_eq(name, expected);
    json_decref(value);
}

START_TEST(json_keeps_names_and_repairs_what_is_not_utf8) {
    write_model();
    assert_json_names("nninfer explain " MODEL "--json", "{s:s}", "model", FILE_SHOWN);
    assert_json_names("nninfer bench " MODEL "--runs 1 --json", "{s:s}", "model", FILE_SHOWN);
    output_of("nninfer " MODEL "x.csv --progress json --trace trace 2>events");
    assert_json_names("head -1 events", "{s:s}", "name", FILE_SHOWN ".yaml");
    assert_json_names("grep '\"layer\"' events", "{s:s}", "name", AS_IS);
    assert_json_names("grep Marked trace | tail -1 | cut -c2-", "{s:s}", "name", AS_IS);
    json_decref(json_of("cat trace"));
}
END_TEST

START_TEST(a_spreadsheet_gets_no_formulas) {
    test_write_text("m.yaml",
                    "input: 9\noutputs: [input]\nlabels: ['=1+1', '+A1', '-A1', '@f(1)',\n"
                    "  ' \"=A1', 'a, =A1;-A1', '-1', '+', 'T-shirt, top']");
    test_write_text("x.csv", "9,8,7,6,5,4,3,2,1\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --top 9 --device reference"),
                     "'=1+1\t9\t'+A1\t8\t'-A1\t7\t'@f(1)\t6\t \"'=A1\t5\ta, '=A1;'-A1\t4\t"
                     "-1\t3\t+\t2\tT-shirt, top\t1\n");
}
END_TEST

static json_t *source_of(const char *model) {
    json_t *plan = json_of(test_format("nninfer explain %s --source --json", model));
    json_t *source = NULL;
    ck_assert(!json_unpack(plan, "{s:[{s:O}!]}", "regions", "source", &source));
    json_decref(plan);
    return source;
}

START_TEST(kernel_source_does_not_depend_on_names) {
    write_model();
    test_write_text("plain.yaml", "input: 2\nlayers: [{type: add, b: [1, 2]}]");
    json_t *marked = source_of(MODEL), *plain = source_of("plain.yaml");
    ASSERT_CONTAINS(json_string_value(plain), "kernel");
    ck_assert(json_equal(marked, plain));
    json_decref(marked);
    json_decref(plain);
}
END_TEST

START_TEST(raw_values_are_kept_from_a_terminal) {
    assert_refused("nninfer $MODELS/xor.yaml $MODELS/xor.csv -o /dev/ptmx", 2, "terminal");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_terminal_gets_no_controls, COUNT_OF(commands));
    ADD_TEST(suite, json_keeps_names_and_repairs_what_is_not_utf8);
    ADD_TEST(suite, a_spreadsheet_gets_no_formulas);
    ADD_TEST(suite, kernel_source_does_not_depend_on_names);
    ADD_TEST(suite, raw_values_are_kept_from_a_terminal);
}
