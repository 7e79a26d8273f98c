/* A norm or a map as the prologue of a GEMM. A device without tensor cores gets plain_matrix.cl. */
#include "core/plan/fit.h"
#include "core/plan/tuning_record.h"
#include "layers/gemm/gemm.h"
#include "tests/session/rounded.h"

#define F16 NNINFER_PRECISION_F16
#define TF32 NNINFER_PRECISION_TF32

typedef enum { ONCE, LATER_TOO, IN_THE_STORE_TOO } reading;

typedef struct {
    const char *type; /* of the prologue */
    int64_t lines, width, units;
    reading read; /* how its result is */
    const nninfer_stage *stage;
    int variant, items;
    nninfer_precision precision;
    size_t rows;
} block;

static void add_block(nninfer_graph *graph, void *user) {
    const block *spec = user;
    const nninfer_shape line = {1, {spec->width}};
    const nninfer_value *x = nninfer_add_input(graph, "x", NNINFER_FLOAT32,
                                               &(nninfer_shape){2, {spec->lines, spec->width}});
    x = nninfer_add_node(graph, spec->type,
                         NNINFER_INPUTS(x, nninfer_add_random(graph, &line, 1, -2, 2)), NULL);
    x = nninfer_add_node(graph, "relu", &x, 1, NULL);
    const nninfer_value *y = add_dense(graph, "fc", NNINFER_STRATEGY_AUTO, x, spec->units, "tanh");
    if (spec->read == LATER_TOO)
        x = add_dense(graph, "other", NNINFER_STRATEGY_AUTO, x, spec->units, NULL);
    if (spec->read != ONCE)
        y = nninfer_add_node(graph, "add", NNINFER_INPUTS(y, x), NULL);
    nninfer_add_output(graph, "y", y);
}

static nninfer_session *open_block(const block *spec) {
    nn_overrides overrides = {.device.shape = NN_GPU_SHAPE,
                              .device.max_items = spec->items,
                              .device.matrix_units = stand_in_units(true),
                              .guard = true,
                              .only_stage = spec->stage,
                              .only_variant = spec->variant};
    nninfer_session *session = NULL;
    ASSERT_OK(open_built(add_block, spec, false, (nninfer_options){.precision = spec->precision},
                         &overrides, &session));
    return session;
}

/* Between them: lines and units that overhang, a last pass that is half full, and several parts
 * for the same lines. */
static const block blocks[] = {
    {"rms_norm", 1, 200, 300, ONCE, &gemm_gpu_matvec, 1, 32, NNINFER_PRECISION_F32, 2},
    {"layer_norm", 3, 40, 900, LATER_TOO, &gemm_gpu_matvec, 3, 64, NNINFER_PRECISION_F32, 5},
    {"layer_norm", 13, 72, 37, LATER_TOO, &gemm_gpu_tensor_split, 1 + 72, 64, F16, 3},
    {"mul", 5, 24, 21, ONCE, &gemm_gpu_tensor_split, 0, 32, TF32, 7},
    {"layer_norm", 70, 72, 300, LATER_TOO, &gemm_gpu_stationary, 96 + 12, 256, F16, 3},
    {"mul", 37, 40, 134, LATER_TOO, &gemm_gpu_stationary, 96 + 4 + 12, 128, TF32, 5},
};

START_TEST(each_part_computes_its_own_lines_first) {
    const block *spec = &blocks[_i];
    nninfer_session *session = open_block(spec);
    ASSERT_OK(nninfer_prepare(session, spec->rows));
    const nn_plan *plan = &executable_for(session, spec->rows)->plan;
    ck_assert(plan->regions->prologue);
    ck_assert_int_gt(plan->regions->parts, 1);
    double error = error_of(session, spec->rows);
    ck_assert_msg(error < (spec->precision ? 2e-3 : 1e-6), "the error is %g", error);

    nn_arena arena = {0};
    nn_plan again;
    json_t *record = nn_tuning_record_of(plan);
    ASSERT_OK(nn_tuning_record_apply(&arena, &plan->request, record, &again));
    ck_assert(again.regions->prologue);
    ck_assert_double_eq(again.cost_ns, plan->cost_ns);
    json_decref(record);
    nn_arena_free(&arena);
    nninfer_close(session);
}
END_TEST

START_TEST(a_store_that_reads_the_lines_again_rules_it_out) {
    block spec = {"layer_norm",           13,     72, 72,  _i ? IN_THE_STORE_TOO : ONCE,
                  &gemm_gpu_tensor_split, 1 + 72, 64, F16, 3};
    nninfer_session *session = open_block(&spec);
    ck_assert_double_lt(error_of(session, spec.rows), 2e-3);
    ck_assert_int_eq(executable_for(session, spec.rows)->plan.regions->prologue, !_i);
    nninfer_close(session);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, each_part_computes_its_own_lines_first, COUNT_OF(blocks));
    ADD_LOOP_TEST(suite, a_store_that_reads_the_lines_again_rules_it_out, 2);
}
