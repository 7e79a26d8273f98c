/* The harness finds the mistakes that it is there to find. */
#include "core/opencl/opencl.h"
#include "nninfer/conformance.h"
#include "tests/support/support.h"

#include <stdlib.h>

#define FOR_ALL(statement) "STAGE { FOR_EACH_ELEMENT(row, i, OUT_SIZE) " statement "; }"

static const struct {
    const char *source, *message;
} mistakes[] = {
    {FOR_ALL("STORE(row, i, IN(0, row)[i] * 1.0001f)"), "gives"},
    {FOR_ALL("if (i != OUT_SIZE - 1) STORE(row, i, IN(0, row)[i])"), "gives"},
    {FOR_ALL("STORE(row, i, IN(0, row)[i] + SCRATCH[0])"), "nan"},
    {FOR_ALL("STORE(row, i, fmax(IN(0, row)[i], -100.0f))"), "of row 1"},
    {FOR_ALL("STORE(row, i, IN(0, row)[i] + COOPERATIVE)"), "on a GPU"},
    {FOR_ALL("STORE(row, i, IN(0, row)[i] + IN0_ON_CHIP)"), "within a chain"},
};

static const char *plan(const nninfer_node *node, const nninfer_tile *tile, int variant,
                        nninfer_stage_plan *result) {
    nninfer_plan_elements(tile, node->output->count, 1, 1, result);
    result->scratch_floats = 1;
    return NULL;
}

static const char *plan_large_groups(const nninfer_node *node, const nninfer_tile *tile,
                                     int variant, nninfer_stage_plan *result) {
    return tile->target->cooperative && tile->items < 32 ? "too few items"
                                                         : plan(node, tile, variant, result);
}

static nninfer_status copy(const nninfer_node *node, const void *const *inputs, void *output) {
    memcpy(output, inputs[0], (size_t)node->output->count * sizeof(float));
    return NNINFER_OK;
}

static nninfer_status check(nninfer_layer_type type) {
    type.size = sizeof type;
    type.name = "faulty";
    const nninfer_layer_type *types[] = {&type, NULL};
    return nninfer_check_layers(types, NULL);
}

static nninfer_status check_stage(nninfer_stage stage) {
    return check((nninfer_layer_type){.stages = (const nninfer_stage *const[]){&stage, NULL},
                                      .reference = copy});
}

START_TEST(a_wrong_stage_fails) {
    ASSERT_FAILS(check_stage((nninfer_stage){"copy", mistakes[_i].source, .plan = plan}),
                 NNINFER_ERROR_DEVICE, mistakes[_i].message);
}
END_TEST

START_TEST(a_type_that_needs_large_groups_fails) {
    nninfer_stage stage = {"copy", FOR_ALL("STORE(row, i, IN(0, row)[i])"),
                           .plan = plan_large_groups};
    ASSERT_FAILS(check_stage(stage), NNINFER_ERROR_PLAN, "group limit 1 ");
}
END_TEST

static void claim_capability(size_t capability) {
    const nn_device *devices = NULL;
    size_t count = 0;
    ASSERT_OK(nn_devices(&devices, &count));
    for (size_t i = 0; i < count; i++)
        if (devices[i].info.kind == NNINFER_DEVICE_CPU)
            ((nn_device *)&devices[i])->ptx_capability = capability;
}

/* A CPU that passes for one of NVIDIA's cards cannot build the probe. */
START_TEST(a_matrix_unit_that_fails_its_probe_fails_and_a_missing_one_does_not) {
    const nninfer_stage plain = {"plain", FOR_ALL("STORE(row, i, IN(0, row)[i])"), .plan = plan};
    nninfer_stage on_unit = plain;
    on_unit.name = "on_unit";
    on_unit.units = NNINFER_UNIT_MATRIX;
    const nninfer_layer_type type = {
        .stages = (const nninfer_stage *const[]){&on_unit, &plain, NULL}, .reference = copy};
    setenv("NNINFER_DEVICE", "cpu", 1);
    claim_capability(80);
    ASSERT_FAILS(check(type), NNINFER_ERROR_DEVICE, "failed its probe");
    claim_capability(75);
    ASSERT_OK(check(type));
}
END_TEST

static double same(const nninfer_node *node, const double *x) { return x[0]; }

START_TEST(a_wrong_map_fails) {
    ASSERT_FAILS(check((nninfer_layer_type){.map = {"fabs(x)", .evaluate = same}}),
                 NNINFER_ERROR_DEVICE, "faulty gives");
}
END_TEST

static const nninfer_value *negate(nninfer_graph *graph, const nninfer_node *node) {
    return strcmp(node->type->name, "faulty")
               ? NULL
               : nninfer_add_node(graph, "neg", node->inputs, 1, NULL);
}

START_TEST(a_wrong_rewrite_fails) {
    const nninfer_stage stage = {"copy", FOR_ALL("STORE(row, i, IN(0, row)[i])"), .plan = plan};
    const nninfer_layer_type types[] = {{.map = {"x", .evaluate = same}, .rewrite = negate},
                                        {.stages = (const nninfer_stage *const[]){&stage, NULL},
                                         .reference = copy,
                                         .rewrite = negate}};
    ASSERT_FAILS(check(types[_i]), NNINFER_ERROR_MODEL, "a rewrite changed the result of faulty");
}
END_TEST

START_TEST(the_reference_cannot_vouch_for_itself) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ASSERT_FAILS(check((nninfer_layer_type){.map = {"fabs(x)", .evaluate = same}}),
                 NNINFER_ERROR_ARGUMENT, "needs an OpenCL device");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_wrong_stage_fails, COUNT_OF(mistakes));
    ADD_TEST(suite, a_type_that_needs_large_groups_fails);
    ADD_TEST(suite, a_wrong_map_fails);
    ADD_LOOP_TEST(suite, a_wrong_rewrite_fails, 2);
    /* Last: they change the device. */
    if (!getenv("NNINFER_TEST_DRIVER"))
        ADD_TEST(suite, a_matrix_unit_that_fails_its_probe_fails_and_a_missing_one_does_not);
    ADD_TEST(suite, the_reference_cannot_vouch_for_itself);
}
