/* Device profiles: which one a device gets, and that the planner obeys it. Nothing touches OpenCL.
 */
#include "core/target/profile.h"
#include "tests/session/fixtures.h"

static const char POCL[] = "Portable Computing Language";

static const struct {
    nninfer_device_info device;
    bool cooperative, runs_on_caller, halts_on_fault, unsound;
} KNOWN[] = {
    {{0, "basic-haswell-AMD EPYC", POCL, "3.1"}, .runs_on_caller = true},
    {{0, "cpu-minimal-znver3", POCL, "7.1"}, .runs_on_caller = true},
    {{0, "pthread-haswell-AMD EPYC", POCL, "3.1"}},
    {{0, "basic-anything", "Another platform", "1"}},
    {{0, "NVIDIA H200", POCL, "7.1", .kind = NNINFER_DEVICE_GPU}, true},
    {{0, "NVIDIA H200", "NVIDIA CUDA", "580", .kind = NNINFER_DEVICE_GPU},
     true,
     .halts_on_fault = true},
    {{0, "llvmpipe", "rusticl", "22.3.6"}, true, .unsound = true},
    {{0, "llvmpipe", "rusticl", "25.0.7"}},
    {{.kind = NNINFER_DEVICE_OTHER}, true},
};

START_TEST(a_device_gets_the_first_profile_that_matches) {
    const nn_profile *profile = nn_profile_of(&KNOWN[_i].device);
    ck_assert(profile->unit->cooperative == KNOWN[_i].cooperative);
    ck_assert(profile->runs_on_caller == KNOWN[_i].runs_on_caller);
    ck_assert(profile->halts_on_fault == KNOWN[_i].halts_on_fault);
    ck_assert(profile->unsound == KNOWN[_i].unsound);
}
END_TEST

static const nninfer_device_info GPU = {.kind = NNINFER_DEVICE_GPU,
                                        .compute_units = 16,
                                        .clock_mhz = 1000,
                                        .max_group_size = 1024,
                                        .local_bytes = 48 << 10,
                                        .global_bytes = (uint64_t)16 << 30,
                                        .max_buffer_bytes = (uint64_t)4 << 30};

static nn_arena arena;

/* The usual GPU's, for a test to change. */
typedef struct {
    nn_compute_unit unit;
    nn_dispatch_costs dispatch;
} figures;

static figures *usual(void) {
    figures *made = test_alloc(1, sizeof *made);
    *made = (figures){*nn_profile_of(&GPU)->unit, *nn_profile_of(&GPU)->dispatch};
    return made;
}

static nn_plan plan_with(const figures *given, const nninfer_model *model, int64_t rows) {
    nn_steps *steps = test_alloc(1, sizeof *steps);
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, steps));
    const nn_profile profile = {.unit = &given->unit, .dispatch = &given->dispatch};
    const nn_request request = {
        .steps = steps, .limits = nn_limits_with(&GPU, &profile), .rows = rows};
    nn_plan plan;
    ASSERT_OK(nn_plan_make(&arena, &request, &plan));
    return plan;
}

START_TEST(tiles_fit_the_register_file) {
    nninfer_model *model = MLP(1024, 1024);
    figures *small = usual();
    small->unit.item_registers = 64;
    int room = small->unit.item_registers - small->unit.spare_registers;
    ck_assert_int_gt(plan_with(usual(), model, 4096).regions->choices->plan.registers, room);
    int registers = plan_with(small, model, 4096).regions->choices->plan.registers;
    ck_assert_int_le(registers, room);
    ck_assert_int_ge(registers, room / 2);
}
END_TEST

START_TEST(a_group_is_at_least_a_subgroup) {
    nninfer_model *model = MLP(4, 4);
    figures *wide = usual();
    wide->unit.subgroup_size = 128;
    ck_assert_int_lt(plan_with(usual(), model, 1).regions->items, 128);
    ck_assert_int_ge(plan_with(wide, model, 1).regions->items, 128);
}
END_TEST

START_TEST(dearer_dispatches_make_fewer) {
    nninfer_model *model = MLP(1024, 1024, 1024, 16);
    figures *dear = usual();
    dear->dispatch.next_dispatch_ns = dear->dispatch.first_dispatch_ns = 1e7;
    ck_assert_uint_gt(plan_with(usual(), model, 1).region_count, 1);
    ck_assert_uint_eq(plan_with(dear, model, 1).region_count, 1);
}
END_TEST

START_TEST(a_slower_device_or_a_shorter_bound_gives_smaller_slices) {
    enum { ROWS = 16384 };
    nninfer_model *model = MLP(2048, 2048);
    figures *changed = usual();
    if (_i)
        changed->unit.lanes = 8;
    else
        changed->dispatch.max_slice_ns = 10e6;
    ck_assert_int_eq(plan_with(usual(), model, ROWS).request.rows, ROWS);
    nn_plan plan = plan_with(changed, model, ROWS);
    ck_assert_int_lt(plan.request.rows, ROWS / 2);
    ck_assert_double_le(plan.cost_ns, changed->dispatch.max_slice_ns);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, a_device_gets_the_first_profile_that_matches, COUNT_OF(KNOWN));
    ADD_TEST(suite, tiles_fit_the_register_file);
    ADD_TEST(suite, a_group_is_at_least_a_subgroup);
    ADD_TEST(suite, dearer_dispatches_make_fewer);
    ADD_LOOP_TEST(suite, a_slower_device_or_a_shorter_bound_gives_smaller_slices, 2);
}
