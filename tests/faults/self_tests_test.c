/* A driver that spoils values on a path that OpenCL does not promise is kept off that path. PoCL
 * plays it, with a line of a kernel changed. */
#include "tests/faults/layer.h"
#include "tests/session/fixtures.h"

static const char *sound, *spoilt;
static int edits;

static const char *spoil(const char *source) {
    const char *at = sound ? strstr(source, sound) : NULL;
    edits += at != NULL;
    return at ? test_format("%.*s%s%s", (int)(at - source), source, spoilt, at + strlen(sound))
              : source;
}

static char warning[NN_MESSAGE_BYTES];

static void keep_warning(nninfer_log_level level, const char *message, void *user) {
    if (level == NNINFER_LOG_WARNING)
        nn_format(warning, sizeof warning, "%s", message);
}

static nninfer_session *open_spoilt(const char *line, const char *replacement, bool resident) {
    nninfer_options options = {.size = sizeof options,
                               .device = pocl_device(false),
                               .cache_dir = "",
                               .resident = resident,
                               .logger = keep_warning};
    nninfer_session *session = NULL;
    sound = line;
    spoilt = replacement;
    edits = 0;
    *warning = '\0';
    layer_edit_sources(spoil);
    ASSERT_OK(nninfer_open_model(MLP(7, 19, 3), &options, &session));
    return session;
}

START_TEST(one_lost_word_keeps_calls_out_of_mapped_memory) {
    nninfer_session *session = open_spoilt("vstore4(~vload4(i, in), i, out);",
                                           "if (i != 200) vstore4(~vload4(i, in), i, out);", false);
    const nn_executable *executable = executable_for(session, 1);
    ck_assert_int_eq(edits, 1);
    ck_assert_int_ne(executable->output_transfer, NN_MAPPED);
    ck_assert_uint_eq(executable->context->sharing.alignment, 0);
    ASSERT_CONTAINS(warning, "failed the test of shared memory");
    assert_matches_reference(session, 1);
    nninfer_close(session);
}
END_TEST

static cl_event gate;
static cl_command_queue gated;

/* A flush starts nothing: work runs only when it is waited for. */
static verdict run_only_when_awaited(call_kind kind, const char *function) {
    if (!strcmp(function, "clEnqueueNDRangeKernel") && !gate) {
        cl_context context = NULL;
        clGetCommandQueueInfo(gated, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
        gate = clCreateUserEvent(context, NULL);
        clEnqueueBarrierWithWaitList(gated, 1, &gate, NULL);
    } else if (!strcmp(function, "clFinish") && gate) {
        clSetUserEventStatus(gate, CL_COMPLETE);
        nn_event_release(&gate);
    }
    return VERDICT_PASS;
}

/* Every word looks written long before the last is right. */
static const char LATE_BITS[] =
    "if (i == 0) {"
    "    volatile global uint *words = out;"
    "    for (int k = 0; k < 4 * get_global_size(0); k++) words[k] = 0;"
    "    for (volatile int n = 0; n < 20000000; n++) {}"
    "    for (int k = 0; k < 4 * get_global_size(0); k++) words[k] = ~in[k];"
    "}";

START_TEST(results_are_polled_only_where_they_arrive_early_and_whole) {
    enum { SOUND, NEVER_EARLY, NOT_WHOLE };
    nninfer_session *session =
        open_spoilt(_i == NOT_WHOLE ? "vstore4(~vload4(i, in), i, out);" : NULL, LATE_BITS, false);
    nn_device_context *device = session->compiler->devices.at;
    ((nn_device *)device->device)->has_host_buffers = true;
    layer_offer_host_buffers(true);
    ASSERT_OK(nn_device_context_open(device, session->graph));
    gated = device->context.queue;
    layer_set_hook(_i == NEVER_EARLY ? run_only_when_awaited : NULL);
    bool maps = nn_mapping_works(&device->context);
    layer_set_hook(NULL);
    ck_assert(maps);
    assert_matches_reference(session, 1);
    ((nn_device *)device->device)->has_host_buffers = false;
    ck_assert_int_eq(session->shape->batches->dispatch->polls, _i == SOUND);
    ck_assert_int_eq(strstr(warning, "failed the test of polled memory") == NULL, _i == SOUND);
    nninfer_close(session);
}
END_TEST

static const struct {
    const char *line, *replacement;
} WORDS[] = {
    /* A word loses a bit, which zeros would not show. */
    {"upsample((uint)(tag), (uint)(bits))", "upsample((uint)(tag), (uint)(bits) & ~0x400000U)"},
    /* A tag arrives with the bits that were there before it, in the serving kernel alone. */
    {"(words)[(i) + lane] = WORD(BITS_OF(T, element), tag);",
     "(words)[(i) + lane] = WORD(tag % 3 ? (uint)(words)[(i) + lane] : BITS_OF(T, element), tag);"},
};

START_TEST(no_kernel_is_resident_where_words_do_not_arrive_whole) {
    nninfer_session *session = open_spoilt(WORDS[_i].line, WORDS[_i].replacement, true);
    ASSERT_FAILS(nninfer_check_resident(session, 1), NNINFER_ERROR_PLAN, "values change");
    ck_assert_int_eq(edits, 1);
    ASSERT_CONTAINS(warning, "failed the self-test");
    assert_matches_reference(session, 1);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, one_lost_word_keeps_calls_out_of_mapped_memory);
    ADD_LOOP_TEST(suite, results_are_polled_only_where_they_arrive_early_and_whole, 3);
    ADD_LOOP_TEST(suite, no_kernel_is_resident_where_words_do_not_arrive_whole, COUNT_OF(WORDS));
}
