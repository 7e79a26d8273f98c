/* Faults on every path of a session, on PoCL or on the device that NNINFER_DEVICE names. */
#include "tests/faults/sweep.h"
#include "tests/onnx/writer.h"
#include "tests/session/fixtures.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Most scenarios share one model and this size of call, and so their kernels. */
enum { ROWS = 8, INPUTS = 6, MIDDLE = 9, OUTPUTS = 3, LENGTH = 5 };

typedef struct {
    const char *name;
    void (*play)(const void *user);
    nninfer_model *(*build)(void); /* default: the small one */
    size_t rows;                   /* default: ROWS */
    nninfer_options options;
    nn_overrides overrides;
    bool threaded;  /* on PoCL, where the calling thread's device is the default */
    bool own_cache; /* which the scenario changes */
    bool timed;     /* see `scenario` */
    /* Filled in. */
    nninfer_model *model;
    batch data;
    const char *path, *cached;
} setup;

static nninfer_model *small_model(void) { return MLP(INPUTS, MIDDLE, OUTPUTS); }

/* Its weights take huge pages, and its rows are too many to copy. */
static nninfer_model *large_model(void) { return MLP(256, 256); }

/* Its kernel checks the indices. */
static nninfer_model *look_up(void) {
    return load_onnx("in x f32[batch,3]; t f32[4]; i = Cast x to=7; y = Gather t,i; out y", NULL);
}

static nninfer_model *open_length(void) {
    return load_onnx("in x f32[batch,n,2]; y = Relu x; out y", NULL);
}

static bool ignore(const nninfer_event *event, void *user) { return true; }

static void clear_output(const setup *job) {
    memset(job->data.output, 0xFF, job->data.output_count * sizeof(float));
}

static bool check_output(const setup *job) {
    const batch *data = &job->data;
    double error = test_relative_error(data->output, data->expected, data->output_count);
    if (!(error < (job->options.precision ? 2e-3 : 1e-5)))
        complain("the result is off by %g", error);
    return true;
}

static bool step_open(const setup *job, nninfer_session **session) {
    return STEP(nn_session_open(job->model, &job->options, &job->overrides, session)) &&
           (!job->model->shapes ||
            STEP(nninfer_reshape(*session, &(nninfer_shape){2, {LENGTH, 2}}, 1)));
}

static bool step_run(const setup *job, nninfer_session *session) {
    clear_output(job);
    return STEP(nninfer_run(session, job->data.input, job->data.output, job->rows)) &&
           check_output(job);
}

/* For scenarios whose faults come later. */
static nninfer_session *open_and_run(const setup *job) {
    nninfer_session *session = NULL;
    if (step_open(job, &session))
        step_run(job, session);
    return session;
}

static void play_simple_case(const void *user) {
    const setup *job = user;
    nninfer_session *session = NULL;
    start_faults();
    if (STEP(nninfer_open(job->path, &job->options, &session)) && step_run(job, session))
        step_run(job, session);
    nninfer_close(session);
}

static void play_bundle(const void *user) {
    const setup *job = user;
    char path[4096];
    nn_format(path, sizeof path, "%s.nnb", job->path);
    nninfer_model_options options = {.size = sizeof options, .keep_files = true};
    nninfer_model *model = NULL;
    nninfer_session *session = NULL, *opened = NULL;
    if (nninfer_model_load(job->path, &options, &model) ||
        nninfer_open_model(model, &job->options, &session) || nninfer_prepare(session, job->rows))
        complain("%s", nninfer_error());
    start_faults();
    if (STEP(nninfer_save_bundle(session, path)) &&
        STEP(nninfer_open(path, &job->options, &opened)))
        step_run(job, opened);
    nninfer_close(opened);
    nninfer_close(session);
    nninfer_model_release(model);
}

static void play_prepared(const void *user) {
    const setup *job = user;
    nninfer_session *session = NULL;
    start_faults();
    if (step_open(job, &session) && STEP(nninfer_prepare(session, job->rows)) &&
        step_run(job, session))
        step_run(job, session);
    nninfer_close(session);
}

/* Checks that the cache holds only whole entries, and counts them. */
static size_t check_cache(const setup *job, bool empties) {
    glob_t found = {0};
    stop_faults();
    glob(job->cached, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        nn_cache_path path;
        nn_bytes file = {0}, contents = {0};
        nn_format(path.text, sizeof path.text, "%s", found.gl_pathv[i]);
        bool is_json = !strcmp(strrchr(path.text, '.'), ".json");
        json_t *record = is_json ? json_load_file(path.text, 0, NULL) : NULL;
        if (is_json ? !record : !nn_cache_fetch(&path, &file, &contents))
            complain("%s is damaged", path.text);
        json_decref(record);
        nn_bytes_free(&file);
        if (empties)
            unlink(path.text);
    }
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void play_first_compile(const void *user) {
    play_prepared(user);
    check_cache(user, true);
}

static void play_clone(const void *user) {
    nninfer_session *original = open_and_run(user), *clone = NULL;
    start_faults();
    bool cloned = STEP(nninfer_clone(original, &clone));
    nninfer_close(original);
    if (cloned)
        step_run(user, clone);
    nninfer_close(clone);
}

static void play_pinned(const void *user) {
    nninfer_session *session = open_and_run(user);
    void *memory = NULL;
    start_faults();
    (void)STEP(nninfer_pinned_alloc(session, 100, &memory));
    nninfer_close(session);
    nninfer_pinned_free(memory);
}

static nninfer_status run_in_background(const setup *job, nninfer_session *session) {
    NN_TRY(nninfer_bind_input(session, NULL, NNINFER_FLOAT32, job->data.input, SIZE_MAX));
    NN_TRY(nninfer_bind_output(session, NULL, NNINFER_FLOAT32, job->data.output, SIZE_MAX));
    NN_TRY(nninfer_submit(session, job->rows));
    return nninfer_wait(session);
}

static void play_submit(const void *user) {
    nninfer_session *session = open_and_run(user);
    clear_output(user);
    start_faults();
    if (STEP(run_in_background(user, session)))
        check_output(user);
    nninfer_close(session);
}

/* ---- The caller's own queue, buffers and events ---- */

typedef struct {
    nn_context context;
    cl_mem input, output;
    cl_event ready;
} caller;

static void set_up_caller(const setup *job, caller *own) {
    nninfer_session *session = open_and_run(job);
    own->context =
        (nn_context){.device = session->shape->batches->dispatch->executable->context->device};
    size_t input_bytes = job->rows * nninfer_session_input(session, 0)->elements * sizeof(float);
    size_t output_bytes = job->data.output_count * sizeof(float);
    nninfer_close(session);
    clear_output(job);
    if (nn_context_open(&own->context, NULL) ||
        nn_buffer_wrap(&own->context, job->data.input, input_bytes, true, false, &own->input) ||
        nn_buffer_wrap(&own->context, job->data.output, output_bytes, true, true, &own->output) ||
        nn_queue_mark(&(nn_queue){own->context.queue}, &own->ready))
        complain("%s", nninfer_error());
}

static nninfer_status enqueue_and_fetch(const setup *job, const caller *own,
                                        nninfer_session *session) {
    cl_event done = NULL;
    NN_TRY(nninfer_cl_enqueue(session, &own->input, 1, &own->output, 1, job->rows, 1, &own->ready,
                              &done));
    nn_queue queue = {own->context.queue, .count = 1, .events = {done}};
    return nn_queue_end(&queue,
                        nn_buffer_read(&queue, own->output, 0,
                                       job->data.output_count * sizeof(float), job->data.output));
}

static void play_interop(const void *user) {
    setup job = *(const setup *)user;
    caller own = {0};
    set_up_caller(&job, &own);
    job.options.device = NULL;
    job.options.queue = own.context.queue;
    nninfer_session *session = NULL, *clone = NULL;
    start_faults();
    if (step_open(&job, &session) && STEP(nninfer_cl_clone(session, own.context.queue, &clone)) &&
        STEP(enqueue_and_fetch(&job, &own, clone)))
        check_output(&job);
    nninfer_close(clone);
    nninfer_close(session);
    stop_faults();
    nn_queue_drain(&(nn_queue){own.context.queue});
    nn_event_release(&own.ready);
    nn_buffer_release(&own.input);
    nn_buffer_release(&own.output);
    nn_context_close(&own.context);
}

/* ---- Reports ---- */

static void play_explain(const void *user) {
    nninfer_session *session = open_and_run(user);
    char *expected = NULL, *report = NULL;
    (void)STEP(nninfer_explain(session, ROWS, true, &expected));
    start_faults();
    if (STEP(nninfer_explain(session, ROWS, true, &report)) && strcmp(report, expected) != 0)
        complain("the report differs: %.300s", report);
    nninfer_free(expected);
    nninfer_free(report);
    nninfer_close(session);
}

/* Frees the report. */
static void check_report(char *text, const char *key) {
    stop_faults();
    json_t *report = json_loads(text, 0, NULL);
    if (!json_object_get(report, key) || strstr(text, "\"skipped\""))
        complain("the report is wrong: %.300s", text);
    json_decref(report);
    nninfer_free(text);
}

static void play_verify(const void *user) {
    nninfer_session *session = open_and_run(user);
    char *report = NULL;
    bool passed = false;
    start_faults();
    if (STEP(nninfer_verify(session, NULL, 0, ROWS, &passed, &report))) {
        check_report(report, "strategies");
        if (!passed)
            complain("a fault is taken for a wrong result");
    }
    nninfer_close(session);
}

static void play_tune(const void *user) {
    nninfer_session *session = NULL;
    char *report = NULL;
    step_open(user, &session);
    start_faults();
    if (STEP(nninfer_tune(session, ROWS, 0, &report)))
        check_report(report, "stored");
    nninfer_close(session);
    if (check_cache(user, false) == 0) /* the first play, which has no faults, stored one */
        complain("the earlier result is lost");
}

static bool stop_at_first_rival(const nninfer_event *event, void *user) {
    return event->kind != NNINFER_EVENT_TUNE;
}

static nninfer_status search_briefly(nninfer_session *session) {
    char *report = NULL;
    nninfer_status status = nninfer_tune(session, ROWS, 1e6, &report);
    nninfer_free(report);
    return status == NNINFER_CANCELLED ? NNINFER_OK : status;
}

static void play_search(const void *user) {
    nninfer_session *session = NULL;
    step_open(user, &session);
    start_faults();
    (void)STEP(search_briefly(session));
    nninfer_close(session);
}

static void play_tuned(const void *user) {
    static char *report; /* it is tuned once */
    nninfer_session *session = NULL;
    if (!report && step_open(user, &session))
        (void)STEP(nninfer_tune(session, ROWS, 0, &report));
    nninfer_close(session);
    play_prepared(user);
}

#define LISTENING .options.listener = ignore

static setup SETUPS[] = {
    {"saving and opening a bundle", play_bundle},
    {"open, run and close", play_simple_case},
    {"a first compile", play_first_compile, .own_cache = true},
    {"a listener", play_prepared, LISTENING, .threaded = true},
    {"staged slices", play_prepared, .rows = (size_t)3 * ROWS, .threaded = true, LISTENING,
     .overrides = {.staged = true, .max_slice_rows = ROWS}},
    {"the caller's memory in place", play_prepared, large_model, 128, .threaded = true},
    {"a GPU's kernels, in half precision and asleep", play_prepared, .rows = 1, LISTENING,
     .options.precision = NNINFER_PRECISION_F16, .options.wait = NNINFER_WAIT_LOW_CPU,
     .overrides.device.shape = NN_GPU_SHAPE},
    {"checked indices", play_prepared, look_up},
    {"an open length", play_prepared, open_length},
    {"a clone", play_clone},
    {"pinned memory", play_pinned, .overrides.staged = true},
    {"a submitted run", play_submit, LISTENING},
    {"several devices", play_prepared, .options.device = "all", LISTENING,
     .overrides.always_share = true, .timed = true},
    {"the caller's queue", play_interop, .threaded = true},
    {"the caller's queue and an open length", play_interop, open_length},
    {"a resident kernel", play_prepared, .rows = 1, .threaded = true, .options.resident = true,
     .timed = true},
    {"explain", play_explain},
    {"verify", play_verify, .options.strategy = NNINFER_STRATEGY_FUSED},
    {"tune", play_tune, .own_cache = true, .timed = true},
    {"tune's search", play_search, .timed = true, .options.listener = stop_at_first_rival,
     .options.strategy = NNINFER_STRATEGY_FUSED},
    {"a tuned plan", play_tuned, .own_cache = true},
};

static batch make_padded_batch(size_t rows) {
    batch data = {.rows = rows, .output_count = rows * LENGTH * 2};
    data.input = test_random(data.output_count, 1);
    data.output = test_alloc(data.output_count, sizeof(float));
    data.expected = test_alloc(data.output_count, sizeof(float));
    for (size_t i = 0; i < data.output_count; i++)
        data.expected[i] = data.input[i] > 0 ? data.input[i] : 0;
    return data;
}

static bool any_device_halts(void) {
    const nn_device *devices = NULL;
    size_t count = 0;
    ASSERT_OK(nn_devices(&devices, &count));
    while (count > 0 && !devices[count - 1].halts_on_fault)
        count--;
    return count > 0;
}

START_TEST(each_call_fails_in_turn) {
    setup *job = &SETUPS[_i];
    job->model = job->build ? job->build() : small_model();
    job->rows = job->rows ? job->rows : ROWS;
    job->data =
        job->model->shapes ? make_padded_batch(job->rows) : make_batch(job->model, job->rows);
    job->options.size = sizeof job->options;
    if (!job->options.device && !getenv("NNINFER_DEVICE"))
        job->options.device = pocl_device(!job->threaded);
    if (job->own_cache) {
        job->options.cache_dir = test_path(test_format("cache%d", _i));
        job->cached = test_format("%s/*/*", job->options.cache_dir);
    }
    job->path = test_path("model.yaml");
    if (job->play == play_simple_case || job->play == play_bundle)
        ASSERT_OK(nninfer_model_save(job->model, job->path));
    sweep((scenario){job->name, job->play, job, job->timed, any_device_halts()});
}
END_TEST

START_TEST(a_bundle_may_be_written_over_while_in_use) {
    setup job = {.model = small_model(), .rows = ROWS, .options.size = sizeof job.options};
    const char *source = test_path("model.yaml"), *path = test_path("model.nnb");
    job.options.device = getenv("NNINFER_DEVICE") ? NULL : pocl_device(true);
    job.data = make_batch(job.model, ROWS);
    ASSERT_OK(nninfer_model_save(job.model, source));
    nninfer_model_release(job.model);
    nninfer_model_options options = {.size = sizeof options, .keep_files = true};
    nninfer_session *session = NULL;
    ASSERT_OK(nninfer_model_load(source, &options, &job.model));
    ASSERT_OK(nninfer_open_model(job.model, &job.options, &session));
    ASSERT_OK(nninfer_prepare(session, ROWS));
    ASSERT_OK(nninfer_save_bundle(session, path));
    nninfer_close(session);
    ASSERT_OK(nninfer_open(path, &job.options, &session));
    ck_assert_int_eq(truncate(path, 0), 0);
    ASSERT_OK(nninfer_run(session, job.data.input, job.data.output, ROWS));
    ck_assert(test_relative_error(job.data.output, job.data.expected, job.data.output_count) <
              1e-5);
    nninfer_close(session);
    nninfer_model_release(job.model);
}
END_TEST

static long calls_to_pass;
static call_kind refused_kind;

static verdict count_down(call_kind kind, const char *function) {
    refused_kind = calls_to_pass == 0 ? kind : refused_kind;
    return calls_to_pass-- == 0 ? VERDICT_REFUSE : VERDICT_PASS;
}

/* A process finds its devices once, so this comes first, and ends with the first success. */
START_TEST(each_call_fails_in_turn_while_devices_are_found) {
    long faults = 0;
    for (size_t count = 0;; faults++) {
        long blocks = layer_live().of[LIVE_BLOCKS];
        calls_to_pass = faults;
        layer_set_hook(count_down);
        nninfer_status status = nninfer_device_count(&count);
        layer_set_hook(NULL);
        if (status == NNINFER_OK)
            break;
        ck_assert(layer_live().of[LIVE_BLOCKS] == blocks && count == 0);
        if (refused_kind == CALL_MEMORY)
            ASSERT_FAILS(status, NNINFER_ERROR_MEMORY, "out of memory");
        else
            ASSERT_FAILS(status, NNINFER_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
    }
    printf("faults injected into finding devices: %ld\n", faults);
    ck_assert_int_gt(faults, 0);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_TEST(suite, each_call_fails_in_turn_while_devices_are_found);
    ADD_TEST(suite, a_bundle_may_be_written_over_while_in_use);
    for (int i = 0; i < (int)COUNT_OF(SETUPS); i++)
        tcase_add_loop_test(test_case(suite, SETUPS[i].name), each_call_fails_in_turn, i, i + 1);
}
