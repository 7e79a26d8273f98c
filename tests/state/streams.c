#include "tests/state/streams.h"

#include "nninfer/tensor.h"

#include <stdlib.h>

#define SMALL(name, shape) "raw_" name " f32" shape "; " name " = Sin raw_" name ";"

const char *text_of(model_kind kind) {
    static const char *const texts[KINDS] = {
        [RECURRENT] =
            "in in_h f32[1,1,5]; in x f32[1,1,3]; in in_c f32[1,1,5];" SMALL("w", "[1,20,3]")
                SMALL("r", "[1,20,5]") "o,out_h,out_c = LSTM x,w,r,_,_,in_h,in_c hidden_size=5;"
                                       "y = Relu o; out out_c y out_h",
#define SLIDING(length) \
    "in x f32[n,6," length "]; in in_s f32[n,6,180];" SMALL( \
        "w", "[4,6,3]") "j = Concat in_s,x axis=2; y = Conv j,w dilations=[90]; a i64[1] -180; b " \
                        "i64[1] 2147483647;" \
                        "k i64[1] 2; out_s = Slice j,a,b,k; out y out_s"
        [WINDOW] = SLIDING("16"),
        [OPEN_WINDOW] = SLIDING("t"),
        /* Two heads of the key and value serve four of the query. */
        [CACHE] =
            "in x f32[n,t,16]; in in_k f32[n,2,p,4]; in in_v f32[n,2,p,4];" SMALL("wk", "[16,8]")
                SMALL("wv", "[16,8]") "heads i64[4] 0 0 -1 4; two i64[1] 2; twice i64[5] 1 1 2 1 "
                                      "1; four i64[4] 0 4 -1 4;"
                                      "flat i64[3] 0 0 16; q0 = Reshape x,heads; q = Transpose q0 "
                                      "perm=[0,2,1,3];"
#define CACHED(p) \
    p "0 = MatMul x,w" p ";" p "1 = Reshape " p "0,heads;" p "2 = Transpose " p \
      "1 perm=[0,2,1,3];" \
      "out_" p " = Concat in_" p "," p "2 axis=-2;" p "3 = Unsqueeze out_" p ",two;" p \
      "4 = Expand " p "3,twice;" p " = Reshape " p "4,four;"
        CACHED("k")
            CACHED("v") "kt = Transpose k perm=[0,1,3,2]; s = MatMul q,kt; a = Softmax s axis=-1;"
                        "o = MatMul a,v; ot = Transpose o perm=[0,2,1,3]; y = Reshape ot,flat;"
                        "out y out_k out_v",
        /* It grows, but not as a history does. */
        [OTHER_CACHE] = "in x f32[n,3,t]; in in_s f32[n,3,p]; j = Concat x,in_s axis=2;"
                        "out_s = Tanh j; y = ReduceMax out_s axes=[2]; out y out_s",
        [BRANCHING] = "in x f32[1,4]; in in_s f32[1,4]; zero f32[] 0; t = ReduceSum x keepdims=0;"
                      "c = Less t,zero; graph a; u = Sub in_s,x; out u; end;"
                      "graph b; k = NonZero x; m = Cast k to=1; e = ReduceMean m;"
                      "v = Add in_s,e; out v; end;"
                      "out_s = If c then_branch=@a else_branch=@b; y = Mul out_s,x; out y out_s",
    };
    return texts[kind];
}

nninfer_model *load_with_state(model_kind kind, size_t capacity) {
    return load_onnx(text_of(kind),
                     &(nninfer_model_options){.size = sizeof(nninfer_model_options),
                                              .states = &(nninfer_state_pair){"in_*", "out_*"},
                                              .state_count = 1,
                                              .state_capacity = capacity});
}

twins open_twins(model_kind kind, size_t streams, nninfer_options options,
                 const nn_overrides *overrides) {
    twins pair = {kind, .streams = streams};
    nninfer_model *model = load_with_state(kind, 0), *plain = load_onnx(text_of(kind), NULL);
    options.size = sizeof options;
    ASSERT_OK(nn_session_open(model, &options, overrides, &pair.session));
    options = (nninfer_options){sizeof options, "reference"};
    ASSERT_OK(nninfer_open_model(plain, &options, &pair.oracle));
    pair.state_count = nninfer_model_state_count(model);
    for (size_t i = 0; i < pair.state_count; i++) {
        nninfer_shape *shape = &pair.shapes[1 + i];
        *shape = nninfer_model_state(model, i)->shape;
        for (int axis = 0; axis < shape->rank; axis++)
            shape->dims[axis] = nninfer_max(shape->dims[axis], 0);
    }
    for (size_t i = 0; i < MOST_STATES; i++)
        pair.states[i] =
            calloc(streams * (size_t)nninfer_shape_count(&pair.shapes[1 + i]) + 1, sizeof(float));
    nninfer_model_release(model);
    nninfer_model_release(plain);
    return pair;
}

void close_twins(const twins *pair) {
    nninfer_close(pair->session);
    nninfer_close(pair->oracle);
    free(pair->expected);
    for (size_t i = 0; i < MOST_STATES; i++)
        free(pair->states[i]);
}

static size_t count_of(const twins *pair, size_t input) {
    return pair->streams * (size_t)nninfer_shape_count(&pair->shapes[input]);
}

static const nninfer_tensor *keep_result(const twins *pair, const char *name, float **data) {
    size_t index = 0;
    ASSERT_OK(nninfer_model_find_output(nninfer_session_model(pair->oracle), name, &index));
    const nninfer_tensor *result = nninfer_session_result(pair->oracle, index);
    free(*data);
    *data = malloc(result->bytes);
    memcpy(*data, result->data, result->bytes);
    return result;
}

void step_oracle(twins *pair, int64_t length) {
    const nninfer_model *model = nninfer_session_model(pair->session);
    pair->shapes[0] = nninfer_model_input(model, 0)->shape;
    for (int axis = 0; axis < pair->shapes->rank; axis++)
        if (pair->shapes->dims[axis] == NNINFER_OPEN_SIZE)
            pair->shapes->dims[axis] = length;
    ASSERT_OK(nninfer_reshape(pair->session, pair->shapes, 1));
    pair->x = test_random(pair->x_count = count_of(pair, 0), ++pair->steps);
    nninfer_shape shapes[1 + MOST_STATES];
    nninfer_input inputs[1 + MOST_STATES];
    for (size_t i = 0, at = 0; i <= pair->state_count; i++) {
        ASSERT_OK(nninfer_model_find_input(nninfer_session_model(pair->oracle),
                                           i ? nninfer_model_state(model, i - 1)->name : "x", &at));
        shapes[at] = pair->shapes[i];
        inputs[at] = (nninfer_input){NNINFER_FLOAT32, i ? pair->states[i - 1] : pair->x,
                                     count_of(pair, i) * sizeof(float)};
    }
    ASSERT_OK(nninfer_reshape(pair->oracle, shapes, 1 + pair->state_count));
    ASSERT_OK(nninfer_run_results(pair->oracle, inputs, 1 + pair->state_count, pair->streams));
    pair->y_count = keep_result(pair, "y", &pair->expected)->bytes / sizeof(float);
    for (size_t i = 0; i < pair->state_count; i++) {
        const nninfer_port *state = nninfer_model_state(model, i);
        const nninfer_tensor *next =
            keep_result(pair, test_format("out%s", state->name + 2), &pair->states[i]);
        if (nninfer_shape_count(&state->shape) < 0)
            pair->shapes[1 + i] = next->port->shape;
    }
}

void assert_output(const twins *pair, const float *y) {
    double error = test_relative_error(y, pair->expected, pair->y_count);
    ck_assert_msg(error < 1e-4, "step %d is out by %g", (int)pair->steps, error);
}

void step_twins(twins *pair, int64_t length) {
    step_oracle(pair, length);
    nninfer_input input = {NNINFER_FLOAT32, pair->x, pair->x_count * sizeof(float)};
    ASSERT_OK(nninfer_run_results(pair->session, &input, 1, pair->streams));
    ck_assert_uint_eq(nninfer_session_result(pair->session, 0)->bytes,
                      pair->y_count * sizeof(float));
    assert_output(pair, nninfer_session_result(pair->session, 0)->data);
}

void assert_states_agree(const twins *pair) {
    for (size_t i = 0; i < pair->state_count; i++) {
        size_t count = count_of(pair, 1 + i);
        float *got = test_alloc(count + 1, sizeof *got);
        ck_assert(nninfer_shape_equal(&nninfer_session_state(pair->session, i)->shape,
                                      &pair->shapes[1 + i]));
        ASSERT_OK(nninfer_read_state(pair->session, i, 0, pair->streams,
                                     (nninfer_output){NNINFER_FLOAT32, got, count * sizeof *got}));
        ck_assert_double_lt(test_relative_error(got, pair->states[i], count), 1e-4);
    }
}
