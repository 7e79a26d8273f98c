/* A full disk, a closed pipe and signals, as the program meets them. */
#include "tests/cli/program.h"

#include <signal.h>

/* It writes an output and a trace, to names that are taken. */
#define RUN "nninfer $MODELS/xor.yaml --device reference --trace kept.json "
#define ROWS_THAT_FILL_A_PIPE "head -c 4000000 /dev/zero"

static void take_names(void) {
    output_of("rm -f kept* pipe; for x in json npy yaml safetensors; do echo $x >kept.$x; done");
}

static void assert_names_kept(void) {
    ck_assert_str_eq(output_of("cat kept.json kept.npy kept.safetensors kept.yaml"),
                     "json\nnpy\nsafetensors\nyaml\n");
}

static void assert_untouched(void) {
    assert_names_kept();
    ck_assert_str_eq(output_of("ls kept* | wc -l"), "4\n");
}

/* A limit on the size of files, in blocks of 512 bytes, stands in for the disk. */
static const struct {
    const char *command, *message;
} FULL_DISKS[] = {
    {"ulimit -f 8; " ROWS_THAT_FILL_A_PIPE " | " RUN "- -o kept.npy", "kept.npy: cannot write"},
    {"ulimit -f 1; " RUN "$MODELS/xor.csv -o kept.npy", "kept.json: cannot write"},
    {"ulimit -f 8; nninfer convert $MODELS/mlp.yaml -o kept.yaml",
     "kept.safetensors: cannot write"},
    /* The weights fit, and the text does not. */
    {"ulimit -f 8; nninfer convert wordy.yaml -o kept.yaml", "kept.yaml: cannot write"},
    {RUN "$MODELS/xor.csv >/dev/full", "standard output: cannot write: No space left"},
    {RUN "$MODELS/xor.csv -o /dev/full", "/dev/full: cannot write: No space left"},
};

START_TEST(a_full_disk_is_an_error_and_changes_no_file) {
    take_names();
    output_of(
        "{ cat $MODELS/xor.yaml | grep -v ^name; printf 'name: x%09000d\\n' 0; } >wordy.yaml");
    assert_refused(test_format("(%s)", FULL_DISKS[_i].command), 1, FULL_DISKS[_i].message);
    assert_untouched();
}
END_TEST

/* It ends as other filters do, unless its parent has it ignore the signal. */
START_TEST(a_closed_pipe_changes_no_file) {
    take_names();
    signal(SIGPIPE, _i ? SIG_IGN : SIG_DFL);
    outcome result = shell(
        ROWS_THAT_FILL_A_PIPE
        " >rows; { nninfer 2-2 --device reference --trace kept.json rows -o kept.npy --top 1; "
        "echo $? >status; } | true; cat status");
    signal(SIGPIPE, SIG_DFL);
    ck_assert_str_eq(result.out, _i ? "1\n" : "141\n");
    ck_assert(_i ? strstr(result.err, "Broken pipe") != NULL : !result.err[0]);
    assert_untouched();
}
END_TEST

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL};

START_TEST(a_signal_changes_no_file) {
    take_names();
    signal(SIGHUP, SIG_DFL); /* as it is not under nohup */
    /* Once the writer is through the pipe's buffer, the program is reading rows. */
    outcome result = shell(test_format("mkfifo pipe; " RUN
                                       "pipe -o kept.npy & exec 3>pipe\n" ROWS_THAT_FILL_A_PIPE
                                       " >&3; ls kept* | wc -l; kill -%d $!; wait $!",
                                       SIGNALS[_i]));
    ck_assert_int_eq(result.status, 128 + SIGNALS[_i]);
    ck_assert_str_eq(result.out, "6\n");
    if (SIGNALS[_i] == SIGKILL)
        assert_names_kept();
    else
        assert_untouched();
}
END_TEST

/* The driver's compiler has handlers of its own by then. */
START_TEST(an_interrupt_while_tuning_stores_nothing) {
    outcome result =
        shell("mkfifo events; export NNINFER_CACHE_DIR=cache\n"
              "nninfer tune 3-5-2 --progress json 2>events &\n"
              "exec 3<events; grep -q '\"tune\"' <&3; kill -INT $!; wait $!; status=$?\n"
              "find . -path './cache/*' -type f; exit $status");
    ck_assert_int_eq(result.status, 130);
    ck_assert_str_eq(result.out, "");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_full_disk_is_an_error_and_changes_no_file, COUNT_OF(FULL_DISKS));
    ADD_LOOP_TEST(suite, a_closed_pipe_changes_no_file, 2);
    ADD_LOOP_TEST(suite, a_signal_changes_no_file, COUNT_OF(SIGNALS));
    ADD_TEST(suite, an_interrupt_while_tuning_stores_nothing);
}
