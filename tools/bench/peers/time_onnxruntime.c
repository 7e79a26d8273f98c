/* Times ONNX Runtime's C API, with inputs and outputs made once. Arguments: MODEL THREADS. */
#include "tools/bench/harness.h"

#include <onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

typedef struct {
    OrtSession *session;
    OrtAllocator *allocator;
    size_t input_count, output_count;
    char *input_names[BENCH_MAX_PORTS], *output_names[BENCH_MAX_PORTS];
    OrtValue *inputs[BENCH_MAX_PORTS], *outputs[BENCH_MAX_PORTS];
    int is_tensor[BENCH_MAX_PORTS];
    OrtValue **next[BENCH_MAX_PORTS]; /* by input: the output that it changes places with */
} side;

static void check(OrtStatus *status) {
    if (status)
        bench_die("%s", ort->GetErrorMessage(status));
}

/* Tensors that the first run allocated are reused. A ZipMap's sequence cannot be. */
static void run(void *state) {
    side *s = state;
    for (size_t i = 0; i < s->output_count; i++)
        if (s->outputs[i] && !s->is_tensor[i]) {
            ort->ReleaseValue(s->outputs[i]);
            s->outputs[i] = NULL;
        }
    check(ort->Run(s->session, NULL, (const char *const *)s->input_names,
                   (const OrtValue *const *)s->inputs, s->input_count,
                   (const char *const *)s->output_names, s->output_count, s->outputs));
}

static void step(void *state) {
    side *s = state;
    run(s);
    for (size_t i = 0; i < s->input_count; i++)
        if (s->next[i]) {
            OrtValue *old = s->inputs[i];
            s->inputs[i] = *s->next[i];
            *s->next[i] = old;
        }
}

static size_t bytes_of(const OrtValue *value) {
    size_t bytes;
    check(ort->GetTensorSizeInBytes(value, &bytes));
    return bytes;
}

/* False unless there are states, and none grows. */
static bool pair_states(side *s, const bench_job *job) {
    bool any = false;
    for (size_t i = 0; i < s->input_count; i++)
        for (size_t k = 0; job->next_names[i] && k < s->output_count; k++)
            if (!strcmp(job->next_names[i], s->output_names[k])) {
                if (bytes_of(s->inputs[i]) != bytes_of(s->outputs[k]))
                    return false;
                s->next[i] = &s->outputs[k];
                any = true;
            }
    return any;
}

static OrtSession *open_session(const char *path, int threads) {
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtSession *session;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, threads));
    check(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(ort->CreateSession(environment, path, options, &session));
    return session;
}

static OrtValue *make_input(const side *s, const bench_job *job, size_t index) {
    OrtTypeInfo *info;
    const OrtTensorTypeAndShapeInfo *tensor;
    ONNXTensorElementDataType type;
    check(ort->SessionGetInputTypeInfo(s->session, index, &info));
    check(ort->CastTypeInfoToTensorInfo(info, &tensor));
    check(ort->GetTensorElementType(tensor, &type));
    int64_t dims[BENCH_MAX_RANK];
    size_t rank = bench_read_shape(job, index, dims), bytes;
    OrtValue *value;
    void *data;
    check(ort->CreateTensorAsOrtValue(s->allocator, dims, rank, type, &value));
    check(ort->GetTensorSizeInBytes(value, &bytes));
    check(ort->GetTensorMutableData(value, &data));
    void *given = bench_read_input(job, index, bytes);
    memcpy(data, given, bytes);
    free(given);
    return value;
}

static void save_output(const side *s, const bench_job *job, size_t index) {
    OrtValue *value = s->outputs[index];
    if (!s->is_tensor[index]) { /* the values of the only row's map */
        check(ort->GetValue(value, 0, s->allocator, &value));
        check(ort->GetValue(value, 1, s->allocator, &value));
    }
    void *data;
    size_t bytes;
    check(ort->GetTensorMutableData(value, &data));
    check(ort->GetTensorSizeInBytes(value, &bytes));
    bench_write_output(job, index, data, bytes);
}

int main(int argc, char **argv) {
    bench_job job = bench_parse_job(argc, argv, 2);
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    static side s;
    s.session = open_session(job.arguments[0], (int)bench_parse_size(job.arguments[1]));
    check(ort->GetAllocatorWithDefaultOptions(&s.allocator));
    check(ort->SessionGetInputCount(s.session, &s.input_count));
    check(ort->SessionGetOutputCount(s.session, &s.output_count));
    if (s.input_count > BENCH_MAX_PORTS || s.output_count > BENCH_MAX_PORTS)
        bench_die("the model has more than %d inputs or outputs", BENCH_MAX_PORTS);
    for (size_t i = 0; i < s.input_count; i++) {
        check(ort->SessionGetInputName(s.session, i, s.allocator, &s.input_names[i]));
        s.inputs[i] = make_input(&s, &job, i);
    }
    for (size_t i = 0; i < s.output_count; i++)
        check(ort->SessionGetOutputName(s.session, i, s.allocator, &s.output_names[i]));
    run(&s);
    for (size_t i = 0; i < s.output_count; i++)
        check(ort->IsTensor(s.outputs[i], &s.is_tensor[i]));
    bool steps = pair_states(&s, &job);
    bench_serve(&job, steps ? step : run, NULL, &s);
    for (size_t i = 0; steps && i < s.input_count; i++)
        s.inputs[i] = make_input(&s, &job, i);
    for (int i = 0; steps && i < BENCH_CHECKED_STEPS; i++)
        step(&s);
    for (size_t i = 0; i < s.output_count; i++)
        save_output(&s, &job, i);
    return 0;
}
