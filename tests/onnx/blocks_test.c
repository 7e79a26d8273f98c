/* A model's own functions, and control flow. */
#include "core/model/model.h"
#include "tests/onnx/writer.h"

#define LEAKY "function G; in a; default k=0.5; b = LeakyRelu a alpha=$k; out b; end;"
#define BRANCHES "graph t; a = Neg x; out a; end; graph e; a = Add x,x; out a; end;"
#define SUMS "graph b; in s; in e; t = Add s,e; out t t; end;"

static const struct {
    const char *model;
    size_t rows;
    const char *inputs, *expected;
} cases[] = {
    /* An attribute is given, passed on, left to the function's default, or to the operator's. */
    {LEAKY "function H; in a; b = acme.G a k=$j; c = LeakyRelu a alpha=$j; out b c; end;"
           "in x f32[n,2]; a,b = acme.H x j=0.25; c,d = acme.H x; out a b c d",
     2, "-4 1 2 -8", "-1 1 2 -2 | -1 1 2 -2 | -2 1 2 -4 | -0.04 1 2 -0.08"},
    /* An input is left out, and so is an output that could not be made. */
    {"function F; in a; in low; in high; b = Clip a,low,high; c = Unknown a; out b c; end;"
     "in x f32[3]; k f32[] 2; a = acme.F x,_,k; b = acme.F x,k; out a b",
     1, "1 2 3", "1 2 2 | 2 2 3"},
    /* A function has its own opset: in 11, Softmax spans the later axes. */
    {"function F; opset 11; in a; b = Softmax a; out b; end;"
     "in x f32[1,2,2]; a = acme.F x; b = Softmax x; out a b",
     1, "0 0 0 0", "0.25 0.25 0.25 0.25 | 0.5 0.5 0.5 0.5"},
    /* Weights of one name in two branches, a branch that reads a later node, and one that cannot
     * run but is not taken. */
    {"in x f32[n,2]; yes bool[] 1; no bool[1] 0; graph t; w f32[2] 10 20; a = Add late,w; out a;"
     "end; graph e; w f32[2] 1 2; a = Mul x,w; out a; end; graph u; w f32[2]; k i64[] 5;"
     "g = Gather w,k; a = Unknown g; out a; end; p = If yes then_branch=@t else_branch=@u;"
     "q = If no then_branch=@u else_branch=@e; late = Neg x; out p q",
     2, "1 2 3 4", "9 18 7 16 | 1 4 3 8"},
    /* A loop counts, stops by its condition, and does not run at all. */
    {"in x f32[n,2]; m i64[] 9; none i64[] 0; go bool[] 1; one i64[] 1; graph b; in i; in c; in s;"
     "f = Cast i to=1; u = Add s,x; t = Add u,f; d = Less i,one; out d t; end;"
     "p = Loop m,go,x body=@b; q = Loop none,go,x body=@b; three i64[] 3;"
     "r = Loop three,_,x body=@b; out p q r",
     2, "1 2 3 4", "4 7 10 13 | 1 2 3 4 | 7 11 15 19"},
    /* A state may grow, and a branch may depend on the iteration. */
    {"in x f32[1]; m i64[] 3; one i64[] 1; graph b; in i; in c; in s;" BRANCHES
     "k = Equal i,one; v = If k then_branch=@t else_branch=@e; g = Concat s,v axis=0; out c g v;"
     "end; p,q = Loop m,_,x body=@b; out p q",
     1, "5", "5 10 -5 10 | 10 -5 10"},
    /* The data decide, and the branch that is not taken would fail the run. */
    {"in x f32[2]; in c bool[]; in k i64[]; graph t; a = Gather x,k; out a; end;"
     "graph e; a = ReduceSum x keepdims=0; out a; end; y = If c then_branch=@t else_branch=@e;"
     "out y",
     1, "1 2 | 0 | 7", "3"},
    /* A loop ends by the data, just before its index would leave the range. */
    {"in x f32[3]; in m i64[]; go bool[] 1; z f32[] 0; most f32[] 5; graph b; in i; in c; in s;"
     "g = Gather x,i; t = Add s,g; d = Less t,most; out d t; end; y = Loop m,go,z body=@b; out y",
     1, "1 2 4 | 100", "7"},
    /* In opset 8, a scan has a batch axis. */
    {"opset 8; in x f32[2,2]; z f32[2] 10 20;" SUMS
     "p,q = Scan _,z,x body=@b num_scan_inputs=1 directions=[1]; out p q",
     1, "1 2 3 4", "13 27 | 12 13 24 27"},
    /* A scan along the second axis leaves the rows independent. */
    {"in x f32[n,3]; z f32[] 0;" SUMS "p,q = Scan z,x body=@b num_scan_inputs=1 scan_input_axes=[1]"
     " scan_output_axes=[-1] scan_input_directions=[1] scan_output_directions=[1]; out p q",
     2, "1 2 3 4 5 6", "6 15 | 6 5 3 15 11 6"},
};

START_TEST(blocks_give_the_right_values) {
    nninfer_model *model = load_onnx(cases[_i].model, NULL);
    assert_results(model, "reference", cases[_i].rows, cases[_i].inputs, cases[_i].expected);
    nninfer_model_release(model);
}
END_TEST

/* Otherwise a long loop would have long kernels, and a copy of its weights for each few steps. */
START_TEST(later_unrolled_iterations_are_layered) {
    nninfer_model *model = load_onnx("in x f32[3,2]; z f32[2];" SUMS "p,q = Scan z,x body=@b "
                                     "num_scan_inputs=1; y = Neg p; out y",
                                     NULL);
    const char *marks = "";
    for (size_t i = 0; i < model->graph.node_count; i++) {
        const nn_node *node = model->graph.nodes[i];
        bool layered = model->graph.layers[node->layer].strategy == NNINFER_STRATEGY_LAYERED;
        if (!strcmp(node->base.type->name, "add") || !strcmp(node->base.type->name, "neg"))
            marks = test_format("%s%d", marks, layered);
    }
    ck_assert_str_eq(marks, "0110");
    nninfer_model_release(model);
}
END_TEST

static const struct {
    const char *model, *message;
} refusals[] = {
    {"function F; in a; b = acme.F a; out b; end; y = acme.F x", "at most 32 deep"},
    {LEAKY LEAKY "y = acme.G x", "the function 'G' is defined twice"},
    {LEAKY "y = acme.G x,x", "more inputs or outputs than its function 'G'"},
    {"function F; in a; b = Add a,x; out b; end; y = acme.F x", "nothing defines 'x'"},
    {"function F; in a; b = Unknown a; out b; end; y = acme.F x",
     "the operator Unknown is not supported (node 'at_y/at_b')"},
    {"function F; in a; out a; end; y = acme.F _", "nothing defines 'y'"},
    {"function F; in a; b = If a then_branch=$g else_branch=$g; out b; end;" BRANCHES
     "y = acme.F x g=@t",
     "a graph as the attribute 'g'"},
    {"graph t; a = Neg y; out a; end; y = If go then_branch=@t else_branch=@t", "a cycle"},
    {"graph t; a = Unknown x; out a; end; y = If go then_branch=@t else_branch=@t",
     "the operator Unknown is not supported (node 'at_a')"},
    {BRANCHES "y = If x then_branch=@t else_branch=@e", "its condition must be one bool"},
    {BRANCHES "y = If go else_branch=@e", "it lacks the graph 'then_branch'"},
    {BRANCHES "y,z = If go then_branch=@t else_branch=@e", "more outputs than its graph"},
    {SUMS "y = Loop _,go,x body=@b", "its graph 'body' has 2 inputs, not 3"},
    {"graph b; in i; in c; in s; out c s; end; y = Loop _,_,x body=@b", "it never ends"},
    {"graph b; in i; in c; in s; out c s; end; y = Loop _,go,x body=@b", "10000 iterations"},
    {"graph b; in i; in c; in s; out c; end; y = Loop _,go,x body=@b", "too few outputs"},
    {SUMS "w f32[3,2]; y = Scan x,w body=@b num_scan_inputs=1 scan_input_axes=[5]", "axis 5"},
    {SUMS "w f32[3]; y = Scan x,w body=@b num_scan_inputs=2", "differ in length"},
};

START_TEST(faulty_blocks_are_refused) {
    nninfer_model *model = NULL;
    const char *text = test_format("in x f32[2]; go bool[] 1; out y; %s", refusals[_i].model);
    ASSERT_FAILS(nninfer_model_load(write_onnx(text), NULL, &model), NNINFER_ERROR_MODEL,
                 refusals[_i].message);
}
END_TEST

START_TEST(calls_cannot_multiply_without_end) {
    const char *text =
        "function F0; in a; b = Neg a; out b; end; in x f32[2]; y = acme.F30 x; out y";
    for (int i = 0; i < 30; i++)
        text = test_format("%s; function F%d; in a; b = acme.F%d a; c = acme.F%d b; out c; end",
                           text, i + 1, i, i);
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(text), NULL, &model), NNINFER_ERROR_MODEL,
                 "at most 100000 nodes");
}
END_TEST

START_TEST(unrolling_cannot_multiply_without_end) {
    const char *text = "in x f32[2]; m i64[] 9999; graph a; in i; in c; in s;"
                       "t = RandomUniformLike s; out c t; end;"
                       "graph b; in i; in c; in s; t = Loop m,_,s body=@a; out c t; end;"
                       "graph d; in i; in c; in s; t = Loop m,_,s body=@b; out c t; end;"
                       "y = Loop m,_,x body=@d; out y";
    nninfer_model *model = NULL;
    ASSERT_FAILS(nninfer_model_load(write_onnx(text), NULL, &model), NNINFER_ERROR_MODEL,
                 "at most 100000 layers");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, blocks_give_the_right_values, COUNT_OF(cases));
    ADD_LOOP_TEST(suite, faulty_blocks_are_refused, COUNT_OF(refusals));
    ADD_TEST(suite, later_unrolled_iterations_are_layered);
    ADD_TEST(suite, calls_cannot_multiply_without_end);
    ADD_TEST(suite, unrolling_cannot_multiply_without_end);
}
