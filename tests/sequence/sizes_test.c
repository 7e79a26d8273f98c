/* Sizes as formulas: which calls one graph serves, and that it is right for each. */
#include "tests/sequence/lengths.h"

static nninfer_session *open_guarded(const char *text, nninfer_strategy strategy) {
    nninfer_model *model = load_onnx(text, NULL);
    nninfer_session *session =
        open_session(model, pocl_device(true), strategy, &(nn_overrides){.guard = true});
    nninfer_model_release(model);
    return session;
}

#define SEQUENCE \
    "in x f32[batch,n,2]; zero i64[1] 0; one i64[1] 1; two i64[1] 2; back i64[1] -1;" \
    "s = Shape x; n = Gather s,one; t = Transpose x perm=[0,2,1];"
#define ADD_VECTOR(name) "f = Cast " name " to=1; u = Unsqueeze f,one; y = Add x,u"

/* Each is one kernel for the lengths 5 to 8. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const shared[] = {
    "y = Flatten x",
    "y = Flatten t",
    "k i64[1] 3; y = Slice x,one,k,one",
    "k i64[1] -3; y = Slice t,k,n,two",
    "e i64[1] -1e18; y = Slice x,back,e,one,back",
    "h = Div n,two; e = Add h,two; y = Slice x,h,e,one",
    "r = Range zero,n,one;" ADD_VECTOR("r"),
    "r = Range n,zero,back;" ADD_VECTOR("r"),
    "r = Range zero,n,one; m = ReduceSum r;" ADD_VECTOR("m"),
    "r = Range zero,n,one; y = Gather x,r axis=1",
    "f = Cast n to=1; y = Div x,f",
    "k i64[1] 3; y = Slice s,one,k",
    "y = Concat x,x axis=1",
    "y = Concat t,t,t axis=2",
    "k i64[3] 1 3 1; y = Tile x,k",
    "f = Flatten x; y = Softmax f",
    "m = MatMul x,t; y = Trilu m",
    "y = CumSum x,one reverse=1",
    "k i64[6] 0 0 2 0 0 3; y = Pad t,k mode=reflect",
    "w f32[3,2,3]; y = Conv t,w pads=[1,2] strides=[2]",
    "w f32[2,1,4]; y = Conv t,w group=2 auto_pad=SAME_LOWER strides=[3]",
    "y = MaxPool t kernel_shape=[2] strides=[2] ceil_mode=1",
    "y = AveragePool t kernel_shape=[3] pads=[1,1] count_include_pad=1",
};

// NOLINTEND(bugprone-suspicious-missing-comma)

START_TEST(one_graph_serves_a_bucket) {
    nninfer_session *session =
        open_guarded(test_format(SEQUENCE "%s; out y", shared[_i]), NNINFER_STRATEGY_FUSED);
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t i = 0; i < 4; i++)
        assert_right(session, LENGTHS(5 + (i * 3 + 1) % 4));
    ck_assert_uint_eq(compiles, 1);
}
END_TEST

/* For each length from 5 to 8, a letter for the graph that serves it. */
static const struct {
    const char *nodes, *graphs;
} divided[] = {
    {"k i64[1] 6; m = Min n,k; y = Slice x,zero,m,one", "aabb"},
    {"p f32[7,2]; k i64[1] 7; m = Min n,k; c = Slice p,zero,m; d = Slice x,zero,m,one; y = Add c,d",
     "aaab"},
    {"a,b = Split x axis=1 num_outputs=2; y = Neg b", "aaaa"},
    {"k i64[1] 7; e = Equal n,k; c = Cast e to=1; y = Add x,c", "aabc"},
    {"f = Cast n to=1; r = Sqrt f; c = Cast r to=7; y = Slice x,zero,c,one", "abcd"},
    {"f = Flatten t; y = Softmax f", "abcd"},
    {"w f32[1]; y = LayerNormalization t,w", "abcd"},
};

START_TEST(conditions_divide_a_bucket) {
    nninfer_model *model =
        load_onnx(test_format("opset 18;" SEQUENCE "%s; out y", divided[_i].nodes), NULL);
    nn_shape_binding *bindings[4];
    for (int i = 0; i < 4; i++)
        ASSERT_OK(nn_shape_cache_bind(model, &(nninfer_shape){2, {5 + i, 2}}, false, &bindings[i]));
    for (int i = 0; i < 16; i++)
        ck_assert_msg((bindings[i / 4]->bucket == bindings[i % 4]->bucket) ==
                          (divided[_i].graphs[i / 4] == divided[_i].graphs[i % 4]),
                      "lengths %d and %d", 5 + i / 4, 5 + i % 4);
    for (int i = 0; i < 4; i++)
        nn_shape_binding_free(bindings[i]);
    nninfer_model_release(model);
}
END_TEST

START_TEST(a_model_that_cannot_be_padded_is_right_and_says_so) {
    nninfer_session *session =
        open_guarded(SEQUENCE "f = Flatten t; y = Softmax f; out y", NNINFER_STRATEGY_AUTO);
    char *text = NULL;
    assert_right(session, LENGTHS(5));
    ASSERT_OK(nninfer_explain(session, ROWS, false, &text));
    ASSERT_CONTAINS(json_string_value(json_object_get(parse_report(text), "lengths")),
                    "only these sizes, because the layer 'at_y'");
}
END_TEST

START_TEST(a_constant_index_must_stay_in_range) {
    nninfer_session *session =
        open_guarded(SEQUENCE "k i64[] 5; y = Gather x,k axis=1; out y", NNINFER_STRATEGY_AUTO);
    ASSERT_OK(reshape(session, LENGTHS(7)));
    ASSERT_FAILS(reshape(session, LENGTHS(5)), NNINFER_ERROR_INPUT, "out of range");
}
END_TEST

/* At the first guess, the image shrinks to one pixel. */
START_TEST(a_port_shows_which_sizes_are_open) {
    nninfer_model *model =
        load_onnx("in x f32[batch,3,h,w]; p = MaxPool x kernel_shape=[8,8] strides=[8,8];"
                  "g = GlobalMaxPool p; y = Flatten g; out p y",
                  NULL);
    ck_assert_str_eq(nninfer_shape_text(&nninfer_model_output(model, 0)->shape).text,
                     "[3, -1, -1]");
    ck_assert_str_eq(nninfer_shape_text(&nninfer_model_output(model, 1)->shape).text, "[3]");
    nninfer_model_release(model);
}
END_TEST

START_TEST(any_number_of_sizes_may_be_open) {
    nninfer_session *session =
        open_guarded("in x f32[batch,s,s,?,?,2]; k i64[2] 1 3; y = ReduceSum x,k; out y",
                     NNINFER_STRATEGY_FUSED);
    size_t compiles = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t i = 0; i < 6; i++) {
        nninfer_shape shape = {5, {2 + i % 3, 4 - i / 2, 5 + i % 4, 2 + i % 2, 2}};
        ASSERT_OK(nninfer_reshape(session, &shape, 1));
        void **got = bind_ports(session);
        ASSERT_OK(nninfer_run_bound(session, ROWS));
        assert_exact(session, got);
    }
    ck_assert_uint_eq(compiles, 1);
}
END_TEST

/* A transformer's block as exporters write it: positions from a table that ends within the bucket,
 * a mask that is gathered by row and position, and heads that are split by computed shapes. */
#define BLOCK(MASK) \
    "in ids i64[batch,n]; in mask i64[batch,n]; e f32[3,8]; words = Sin e; p f32[70,8];" \
    "places = Cos p; z i64[] 0; u i64[] 1; zero i64[1] 0; one i64[1] 1; s = Shape ids;" \
    "b = Gather s,z; n = Gather s,u; rows = Range z,b,u; along = Range z,n,u;" \
    "x0 = Gather words,ids; x1 = Gather places,along; x = Add x0,x1;" \
    "three i64[3] 1 2 3; r = Unsqueeze rows,three; front i64[3] 0 1 2; c = Unsqueeze along,front;" \
    "seen = Equal mask,u;" MASK "around i64[3] 0 1 3; d = Unsqueeze along,around;" \
    "early = LessOrEqual c,d; both = And early,m; none f32[] 0; low f32[] -1e4;" \
    "bias = Where both,none,low; heads i64[2] -1 4; split = Concat s,heads axis=0;" \
    "h = Reshape x,split; q = Transpose h perm=[0,2,1,3]; k = Transpose h perm=[0,2,3,1];" \
    "raw = MatMul q,k; scores = Add raw,bias; w = Softmax scores; o = MatMul w,q;" \
    "t = Transpose o perm=[0,2,1,3]; lines i64[2] -1 8; flat = Reshape t,lines;" \
    "g = Gemm flat,words transB=1; rest i64[1] 3; whole = Concat s,rest axis=0;" \
    "y = Reshape g,whole; out y"

static const char *const networks[] = {
    "in x f32[batch,3,n]; a f32[8,3,5]; v = Sin a; b f32[4,8,3]; w = Cos b;"
    "c = Conv x,v pads=[2,2]; r = Relu c; y = Conv r,w strides=[2]; out y",
    BLOCK("f = Flatten seen axis=2; skip = Mul r,n; at = Add c,skip; picked = Gather f,at;"
          "like = Shape at; m = Reshape picked,like;"),
    BLOCK(
        "big = Max r,c; like = Shape big; end i64[1] -1; r1 = Expand r,like; r2 = Unsqueeze r1,end;"
        "c1 = Expand c,like; c2 = Unsqueeze c1,end; at = Concat r2,c2 axis=-1; m = GatherND "
        "seen,at;"),
    "opset 23; in past f32[batch,p,8]; in new f32[batch,t,8]; present = Concat past,new axis=1;"
    "y = Attention new,present,present q_num_heads=2 kv_num_heads=2; out y present",
};

START_TEST(lengths_from_33_to_64_share_their_kernels) {
    nninfer_session *session = open_guarded(networks[_i], NNINFER_STRATEGY_AUTO);
    ck_assert(nninfer_model_output(nninfer_session_model(session), 0)->batch_axis);
    size_t compiles = 0, first = 0;
    nninfer_listen(session, count_compiles, &compiles);
    for (int64_t length = 33; length <= 64; length++) {
        assert_right(session, LENGTHS(length, _i == 3 ? 1 : length));
        first = first ? first : compiles;
    }
    ck_assert_uint_eq(compiles, first);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, one_graph_serves_a_bucket, COUNT_OF(shared));
    ADD_LOOP_TEST(suite, conditions_divide_a_bucket, COUNT_OF(divided));
    ADD_TEST(suite, a_model_that_cannot_be_padded_is_right_and_says_so);
    ADD_TEST(suite, a_constant_index_must_stay_in_range);
    ADD_TEST(suite, a_port_shows_which_sizes_are_open);
    ADD_TEST(suite, any_number_of_sizes_may_be_open);
    ADD_LOOP_TEST(suite, lengths_from_33_to_64_share_their_kernels, COUNT_OF(networks));
}
