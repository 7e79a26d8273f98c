/* Faults while models are loaded, run on the reference, and saved. */
#include "core/base/replace.h"
#include "nninfer/tensor.h"
#include "tests/faults/sweep.h"
#include "tests/load/fixtures.h"
#include "tests/onnx/writer.h"

#include <glob.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PORTS = 4, PORT_BYTES = 4096, LENGTH = 3 };

/* The tensors' names are short. If Jansson 2.14 cannot grow its buffer for a longer one, but can
 * allocate again at once, it drops a character and reports nothing. */
static const char *write_yaml(void) {
    write_safetensors("model.safetensors",
                      "{\"__metadata__\":{\"format\":\"pt\"},"
                      "\"fc.weight\":{\"dtype\":\"F32\",\"shape\":[3,2],"
                      "\"data_offsets\":[0,24]},"
                      "\"fc.bias\":{\"dtype\":\"F32\",\"shape\":[3],"
                      "\"data_offsets\":[24,36]}}",
                      test_random(9, 1), 36);
    write_npy("out.npy", "<f8", "(2, 3)", (const double[]){1, -2, 3, 0.5, 4, -1}, 48);
    return test_write_text("model.yaml",
                           "name: small\ninput: &two 2\nweights: model.safetensors\nlayers:\n"
                           "- {name: fc, type: dense, units: 3, activation: elu}\n"
                           "- {type: dense, units: *two, weight: out.npy, bias: [0.25, -1]}\n"
                           "- {type: softmax}\nlabels: [cat, \"dog\"]\n");
}

static const char *write_small_onnx(void) {
    test_write("side.bin", test_random(6, 2), 24);
    return write_onnx("in x f32[batch,2]; external w f32[2,3] side.bin 0; typed b f32[3] 1 2 3;"
                      "p = MatMul x,w; s = Add p,b; g = Sigmoid s; y = Mul s,g; out y");
}

static const char *write_convolution(void) {
    return write_onnx("in x f32[1,2,5]; w f32[2,2,3]; k f32[2]; c = Conv x,w;"
                      "n = BatchNormalization c,k,k,k,k; m = MaxPool n kernel_shape=[2];"
                      "y = Flatten m; out y");
}

static const char *write_attention(void) {
    return write_onnx("opset 23; in x f32[batch,n,4]; one i64[1] 1;"
                      "a = Attention x,x,x q_num_heads=2 kv_num_heads=2; y = ReduceMean a,one;"
                      "out y");
}

/* The weight is large enough to be decoded and folded again whenever it is read. */
static const char *write_replayed(void) {
    uint16_t halves[64 * 64];
    nninfer_to_halves(test_random(COUNT_OF(halves), 1), COUNT_OF(halves), halves);
    write_npy("half.npy", "<f2", "(64, 64)", halves, sizeof halves);
    return test_write_text("replayed.yaml", "input: 64\nlayers:\n"
                                            "- {type: dense, units: 64, weight: half.npy}\n"
                                            "- {type: mul, b: 3}\n- {type: top_k, k: 2}\n");
}

static const char *torch_export(void) {
    return "tests/onnx/cases/torch-dynamo-gated-block/model.onnx";
}

typedef struct {
    _Alignas(8) char of[MAX_PORTS][PORT_BYTES];
} results;

static nninfer_status run_row(nninfer_session *session, results *got) {
    static const float row[PORT_BYTES / sizeof(float)] = {0.5F, -1, 2, 0.25F, 1, -0.75F};
    const nninfer_model *model = nninfer_session_model(session);
    nninfer_shape shape = nninfer_model_input(model, 0)->shape;
    if (shape.dims[0] == NNINFER_OPEN_SIZE)
        shape.dims[0] = LENGTH;
    nninfer_output outputs[MAX_PORTS];
    size_t count = nninfer_model_output_count(model);
    for (size_t i = 0; i < count; i++)
        outputs[i] = (nninfer_output){nninfer_model_output(model, i)->type, got->of[i], PORT_BYTES};
    nninfer_status status = nninfer_reshape(session, &shape, 1);
    return status ? status
                  : nninfer_run_tensors(session, &(nninfer_input){.data = row, .bytes = sizeof row},
                                        1, outputs, count, 1);
}

static bool open_and_run(const char *path, results *got) {
    const nninfer_options options = {.size = sizeof options, .device = "reference"};
    nninfer_session *session = NULL;
    bool ran = STEP(nninfer_open(path, &options, &session)) && STEP(run_row(session, got));
    nninfer_close(session);
    return ran;
}

static results expected;

static void play_loading(const void *path) {
    results got = {0};
    start_faults();
    if (open_and_run(path, &got) && memcmp(&got, &expected, sizeof got) != 0)
        complain("the result is wrong");
}

static const struct {
    const char *name, *(*write)(void);
} MODELS[] = {{"loading YAML, safetensors and npy", write_yaml},
              {"loading ONNX with a side file", write_small_onnx},
              {"loading a convolution", write_convolution},
              {"loading attention of open length", write_attention},
              {"loading a weight that is replayed", write_replayed},
              {"loading a PyTorch export", torch_export}};

START_TEST(loading) {
    const char *path = MODELS[_i].write();
    memset(&expected, 0, sizeof expected);
    ck_assert(open_and_run(path, &expected));
    sweep((scenario){MODELS[_i].name, play_loading, path});
}
END_TEST

static const char *trainers_file;
static long calls_before_cut;

/* As a trainer does when it saves again. */
static verdict cut_file(call_kind kind, const char *function) {
    if (calls_before_cut-- == 0 && truncate(trainers_file, 0) != 0)
        abort();
    return VERDICT_PASS;
}

static const struct {
    const char *name, *(*write)(void);
} FILES[] = {{"model.yaml", write_yaml},
             {"model.safetensors", write_yaml},
             {"out.npy", write_yaml},
             {NULL, write_small_onnx},
             {"side.bin", write_small_onnx}};

START_TEST(a_file_may_be_cut_short_at_any_moment) {
    const char *path = FILES[_i].write();
    results right = {0};
    ck_assert(open_and_run(path, &right));
    trainers_file = FILES[_i].name ? test_path(FILES[_i].name) : path;
    nn_bytes whole;
    ASSERT_OK(nn_file_load(NULL, trainers_file, &whole));
    nninfer_session *session = NULL;
    long calls = 0;
    for (; !session; calls++) {
        ASSERT_OK(nn_file_replace_disposable(trainers_file, &whole, 1));
        calls_before_cut = calls;
        layer_set_hook(cut_file);
        nninfer_open(path, &(nninfer_options){sizeof(nninfer_options), .device = "reference"},
                     &session);
        layer_set_hook(NULL);
    }
    results got = {0};
    ASSERT_OK(run_row(session, &got));
    ck_assert(calls > 2 && !memcmp(&got, &right, sizeof got));
    nninfer_close(session);
    nn_bytes_free(&whole);
}
END_TEST

static void play_inspecting(const void *path) {
    const nninfer_model_options options = {.size = sizeof options, .jacobian = "x"};
    char *json = NULL;
    start_faults();
    if (STEP(nninfer_inspect(path, &options, &json)) &&
        !strstr(json, "\"unsupported\":[\"the operator") && !strstr(json, "\"jacobian\""))
        complain("the report is %s", json);
    nninfer_free(json);
}

START_TEST(inspecting) {
    const char *text = test_format("in x f32[n,2]; y = %s x; out y", _i ? "Neg" : "Odd");
    sweep((scenario){"inspecting", play_inspecting, write_onnx(text)});
}
END_TEST

/* ---- Saving ---- */

static const char OLD[] = "precious";

typedef struct {
    nninfer_model *model;
    bool replaces;
    const char *paths[2], *drafts; /* the text, the weights, and a pattern for anything else */
    nn_bytes saved[2];
} saving;

typedef enum { AS_BEFORE, AS_SAVED, PARTIAL, MISSING } file_state;

static file_state state_of(const saving *job, size_t index) {
    nn_bytes file;
    if (nn_file_load(NULL, job->paths[index], &file) != NNINFER_OK)
        return job->replaces ? MISSING : AS_BEFORE;
    const nn_bytes known[] = {{(const unsigned char *)OLD, sizeof OLD}, job->saved[index]};
    file_state state = AS_BEFORE;
    while (state < PARTIAL &&
           (file.size != known[state].size || memcmp(file.data, known[state].data, file.size) != 0))
        state++;
    nn_bytes_free(&file);
    return state;
}

static size_t remove_drafts(const saving *job) {
    glob_t found = {0};
    glob(job->drafts, 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static void put_back(const saving *job) {
    for (size_t i = 0; i < 2; i++) {
        unlink(job->paths[i]);
        FILE *file = job->replaces ? fopen(job->paths[i], "wb") : NULL;
        if (file) {
            fwrite(OLD, 1, sizeof OLD, file);
            fclose(file);
        }
    }
}

static saving plan_saving(bool replaces) {
    saving job = {.replaces = replaces,
                  .paths = {test_path("saved.yaml"), test_path("saved.safetensors")},
                  .drafts = test_path("saved.*.*")};
    ASSERT_OK(nninfer_model_load(write_yaml(), NULL, &job.model));
    ASSERT_OK(nninfer_model_save(job.model, job.paths[0]));
    for (size_t i = 0; i < 2; i++)
        job.saved[i].data = (unsigned char *)test_read(job.paths[i], &job.saved[i].size);
    return job;
}

static void play_saving(const void *user) {
    const saving *job = user;
    put_back(job);
    start_faults();
    bool saved = TRY_STEP(nninfer_model_save(job->model, job->paths[0]));
    stop_faults();
    /* If nothing can be renamed any more, the old files are kept under names that are given. */
    bool stranded = !saved && strstr(nninfer_error(), "old files now end in");
    for (size_t i = 0; i < 2 && !stranded; i++)
        if (state_of(job, i) != (saved ? AS_SAVED : AS_BEFORE))
            complain("%s is %s", job->paths[i], saved ? "wrong" : "not as it was");
    size_t aside = job->replaces && stranded ? 1 + (state_of(job, 0) != AS_BEFORE) : 0;
    if (remove_drafts(job) != aside)
        complain("a draft is left, or an old file is lost");
}

START_TEST(saving_gives_both_files_or_changes_neither) {
    saving job = plan_saving(_i);
    sweep((scenario){_i ? "saving over a model" : "saving", play_saving, &job});
    nninfer_model_release(job.model);
}
END_TEST

static int calls_to_live;

static verdict kill_in_time(call_kind kind, const char *function) {
    if (kind == CALL_FILE && calls_to_live-- == 0)
        raise(SIGKILL);
    return VERDICT_PASS;
}

/* Cache entries and tuning results are written by the same code. */
START_TEST(a_kill_while_saving_leaves_no_partial_file) {
    saving job = plan_saving(_i);
    int status = 0, kills = -1;
    do {
        put_back(&job);
        calls_to_live = ++kills;
        pid_t child = fork();
        if (child == 0) {
            layer_set_hook(kill_in_time);
            _exit(nninfer_model_save(job.model, job.paths[0]));
        }
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        file_state text = state_of(&job, 0), weights = state_of(&job, 1);
        ck_assert(text != PARTIAL && weights != PARTIAL);
        /* Weights never stand beside another model's text, nor alone, which would bar a retry. */
        ck_assert(text == weights || weights == (job.replaces ? MISSING : AS_BEFORE));
        remove_drafts(&job);
    } while (WIFSIGNALED(status));
    ck_assert(status == 0 && state_of(&job, 0) == AS_SAVED && kills > 8);
    printf("kills while saving: %d\n", kills);
    nninfer_model_release(job.model);
}
END_TEST

static char syncs_and_renames[16];

static verdict note_order(call_kind kind, const char *function) {
    size_t length = strlen(syncs_and_renames);
    if ((!strcmp(function, "fsync") || !strcmp(function, "rename")) &&
        length + 1 < sizeof syncs_and_renames)
        syncs_and_renames[length] = function[0];
    return VERDICT_PASS;
}

/* The file before its new name, and the folder after. */
START_TEST(a_file_is_synced_unless_it_is_disposable) {
    const char *path = test_path("synced");
    memset(syncs_and_renames, 0, sizeof syncs_and_renames);
    layer_set_hook(note_order);
    nninfer_status status = (_i ? nn_file_replace_disposable : nn_file_replace)(path, NULL, 0);
    layer_set_hook(NULL);
    ASSERT_OK(status);
    ck_assert_str_eq(syncs_and_renames, _i ? "r" : "frf");
}
END_TEST

START_TEST(the_layer_reaches_into_other_libraries) {
    long before = layer_live().of[LIVE_BLOCKS];
    json_t *number = json_integer(1);
    long during = layer_live().of[LIVE_BLOCKS];
    json_decref(number);
    ck_assert_int_eq(during, before + 1);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, the_layer_reaches_into_other_libraries);
    ADD_LOOP_TEST(suite, loading, COUNT_OF(MODELS));
    ADD_LOOP_TEST(suite, a_file_may_be_cut_short_at_any_moment, COUNT_OF(FILES));
    ADD_LOOP_TEST(suite, inspecting, 2);
    ADD_LOOP_TEST(suite, saving_gives_both_files_or_changes_neither, 2);
    ADD_LOOP_TEST(suite, a_kill_while_saving_leaves_no_partial_file, 2);
    ADD_LOOP_TEST(suite, a_file_is_synced_unless_it_is_disposable, 2);
}
