/* The planner, on devices that are only descriptions. Nothing here touches OpenCL. */
#include "tests/session/fixtures.h"

#define GIB ((uint64_t)1 << 30)

static const nninfer_device_info DEVICES[] = {
    {.kind = NNINFER_DEVICE_CPU,
     .compute_units = 8,
     .clock_mhz = 3000,
     .vector_width = 8,
     .max_group_size = 4096,
     .local_bytes = 512 << 10,
     .global_bytes = 16 * GIB,
     .max_buffer_bytes = 4 * GIB,
     .cache_bytes = 32 << 20,
     .shares_host_memory = true},
    {.kind = NNINFER_DEVICE_GPU,
     .compute_units = 80,
     .clock_mhz = 1500,
     .vector_width = 1,
     .max_group_size = 1024,
     .local_bytes = 48 << 10,
     .global_bytes = 16 * GIB,
     .max_buffer_bytes = 4 * GIB,
     .cache_bytes = 4 << 20},
};

static nn_arena arena;

static nn_request request_for(const nninfer_model *model, const nninfer_device_info *device,
                              int64_t rows, nninfer_strategy strategy) {
    nn_steps *steps = test_alloc(1, sizeof *steps);
    ASSERT_OK(nn_steps_make(&arena, &model->graph, NULL, 0, steps));
    return (nn_request){.steps = steps,
                        .limits = nn_limits_of(device, device->kind == NNINFER_DEVICE_GPU),
                        .rows = rows,
                        .strategy = strategy};
}

/* Every plan must cover each step once, in order, and keep to the device's limits. */
static nn_plan plan_for(const nninfer_model *model, const nninfer_device_info *device, int64_t rows,
                        nninfer_strategy strategy) {
    nn_request request = request_for(model, device, rows, strategy);
    nn_plan plan;
    ASSERT_OK(nn_plan_make(&arena, &request, &plan));
    size_t next_step = 0;
    for (const nn_region *region = plan.regions; region < plan.regions + plan.region_count;
         region++) {
        ck_assert_uint_eq(region->first, next_step);
        ck_assert_uint_le(region->local_bytes, device->local_bytes);
        ck_assert_uint_le(region->items, device->max_group_size);
        ck_assert(region->parts == 1 || region->count == 1U + region->prologue);
        next_step += region->count;
    }
    ck_assert_uint_eq(next_step, request.steps->count);
    for (size_t i = 0; i < plan.buffer_count; i++)
        ck_assert_uint_le(plan.row_bytes[i] * plan.request.rows, device->max_buffer_bytes);
    return plan;
}

START_TEST(a_small_network_is_one_dispatch) {
    nn_plan plan = plan_for(MLP(16, 32, 4), &DEVICES[_i], 1, NNINFER_STRATEGY_AUTO);
    ck_assert_int_eq(plan.kind, NN_FUSED);
    ck_assert_uint_eq(plan.region_count, 1);
    ck_assert_uint_eq(nn_region_groups(plan.regions, 1), 1);
}
END_TEST

/* Only the second of two layers of one shape has zeros among its inputs. */
START_TEST(a_layer_is_planned_for_itself_after_one_that_looks_like_it) {
    nn_plan after = plan_for(MLP(4096, 4096, 4096, 8), &DEVICES[_i], 1, NNINFER_STRATEGY_LAYERED);
    nn_plan alone =
        plan_for(MLP(4000, 4096, 4096, 4096, 8), &DEVICES[_i], 1, NNINFER_STRATEGY_LAYERED);
    ck_assert_double_eq(after.regions[1].cost_ns, alone.regions[1].cost_ns);
    ck_assert_double_eq(alone.regions[2].cost_ns, alone.regions[1].cost_ns);
    ck_assert_double_lt(after.regions[1].cost_ns, after.regions[0].cost_ns);
}
END_TEST

START_TEST(a_narrow_network_with_many_rows_is_one_dispatch_on_every_unit) {
    nn_plan plan = plan_for(MLP(24, 48, 48, 48, 8), &DEVICES[_i], 100000, NNINFER_STRATEGY_AUTO);
    ck_assert_int_eq(plan.kind, NN_FUSED);
    ck_assert_uint_ge(nn_region_groups(plan.regions, 100000), DEVICES[_i].compute_units);
}
END_TEST

START_TEST(wide_layers_spread_one_row_over_many_groups) {
    nninfer_model *model = MLP(4096, 4096, 4096, 1000);
    for (size_t i = 0; i < COUNT_OF(DEVICES); i++) {
        nn_plan plan = plan_for(model, &DEVICES[i], 1, NNINFER_STRATEGY_AUTO);
        ck_assert_int_eq(plan.kind, NN_LAYERED);
        ck_assert_uint_eq(plan.region_count, 3);
        ck_assert_uint_ge(nn_region_groups(plan.regions, 1), DEVICES[i].compute_units / 2);
    }
}
END_TEST

START_TEST(a_forced_strategy_is_obeyed) {
    nninfer_model *model = MLP(512, 1024, 1024, 8);
    nn_plan fused = plan_for(model, &DEVICES[_i], 1, NNINFER_STRATEGY_FUSED);
    ck_assert_int_eq(fused.kind, NN_FUSED);
    ck_assert_uint_eq(fused.region_count, 1);
    nn_plan layered = plan_for(MLP(16, 32, 4), &DEVICES[_i], 1, NNINFER_STRATEGY_LAYERED);
    ck_assert_int_eq(layered.kind, NN_LAYERED);
    ck_assert_uint_eq(layered.region_count, 2);
}
END_TEST

START_TEST(pinned_layers_are_obeyed_unless_the_session_forces_a_strategy) {
    const nninfer_strategy fused = NNINFER_STRATEGY_FUSED, layered = NNINFER_STRATEGY_LAYERED;
    nninfer_model *model = build_mlp(
        &(mlp_spec){WIDTHS(2048, 2048, 2048, 8, 8, 8), .pins = {fused, fused, layered, layered}});
    nn_plan plan = plan_for(model, &DEVICES[_i], 1, NNINFER_STRATEGY_AUTO);
    ck_assert_int_eq(plan.kind, NN_MIXED);
    ck_assert_uint_eq(plan.region_count, 4);
    ck_assert_uint_eq(plan.regions[0].count, 2);
    ck_assert_uint_eq(plan_for(model, &DEVICES[_i], 1, fused).region_count, 1);
    ck_assert_uint_eq(plan_for(model, &DEVICES[_i], 1, layered).region_count, 5);
}
END_TEST

START_TEST(a_network_that_partly_fits_is_mixed_and_cannot_be_fused) {
    nninfer_device_info device = DEVICES[_i];
    device.local_bytes = 32 << 10;
    nninfer_model *model = MLP(8, 8, 8, 10000, 8);
    ck_assert_int_eq(plan_for(model, &device, 1, NNINFER_STRATEGY_AUTO).kind, NN_MIXED);
    nn_request request = request_for(model, &device, 1, NNINFER_STRATEGY_FUSED);
    nn_plan plan;
    ASSERT_FAILS(nn_plan_make(&arena, &request, &plan), NNINFER_ERROR_PLAN, "local memory");
}
END_TEST

START_TEST(the_least_limits_that_opencl_allows_still_give_plans) {
    static const size_t group_sizes[] = {1, 12, 224, 896};
    static const int64_t row_counts[] = {1, 3, 1000, 1000000};
    nninfer_model *models[] = {MLP(7, 1025, 1, 257, 7), build_branching()};
    nninfer_device_info device = DEVICES[_i];
    device.local_bytes = 32 << 10;
    for (size_t i = 0; i < COUNT_OF(group_sizes); i++) {
        device.max_group_size = group_sizes[i];
        for (size_t k = 0; k < COUNT_OF(row_counts); k++)
            for (int strategy = 0; strategy <= NNINFER_STRATEGY_LAYERED; strategy++)
                for (size_t m = 0; m < COUNT_OF(models); m++)
                    plan_for(models[m], &device, row_counts[k], (nninfer_strategy)strategy);
    }
}
END_TEST

START_TEST(a_small_largest_buffer_splits_rows_and_weights) {
    nninfer_device_info device = DEVICES[_i];
    device.max_buffer_bytes = 100 << 10; /* the weights of one layer, but not of two */
    nn_plan plan = plan_for(MLP(128, 128, 128, 128), &device, 100000, NNINFER_STRATEGY_AUTO);
    ck_assert_uint_eq(plan.region_count, 3);
    ck_assert_int_le(plan.request.rows, 200);
    ck_assert_int_ge(plan.request.rows, 100);
}
END_TEST

START_TEST(long_work_is_sliced) {
    nninfer_device_info device = DEVICES[_i];
    device.compute_units = 1;
    nn_plan plan = plan_for(MLP(8, 2048, 2048, 8), &device, 1000000, NNINFER_STRATEGY_AUTO);
    ck_assert_int_lt(plan.request.rows, 100000);
    ck_assert_double_lt(plan.cost_ns, 1e9);
}
END_TEST

/* From a slice that is much like the call to one of a single row, which wants other stages. */
START_TEST(a_slice_is_planned_as_well_as_a_call_of_its_size) {
    const nninfer_model *model = MLP(64, 512, 512, 64);
    for (int64_t most = 2048; most > 0; most /= 2) {
        nninfer_device_info device = DEVICES[_i];
        device.global_bytes = (uint64_t)most * 4 * 2 * 64 * sizeof(float);
        nn_plan plan = plan_for(model, &device, 4096, NNINFER_STRATEGY_AUTO), searched;
        ck_assert_int_le(plan.request.rows, most);
        ASSERT_OK(nn_plan_cut(&arena, &plan.request, &searched));
        ck_assert_double_le(plan.cost_ns, 1.05 * searched.cost_ns);
    }
}
END_TEST

START_TEST(a_chain_takes_turns_with_two_buffers) {
    nn_plan plan =
        plan_for(MLP(4, 100, 30, 90, 20, 80, 10, 4), &DEVICES[_i], 50, NNINFER_STRATEGY_LAYERED);
    ck_assert_uint_eq(plan.buffer_count, 2 + 2);
    ck_assert_uint_eq(nn_plan_row_bytes(&plan, 2, 4), (100 + 30) * sizeof(float));
}
END_TEST

START_TEST(values_that_live_together_never_share_a_buffer) {
    nn_plan plan = plan_for(build_branching(), &DEVICES[_i], 50, NNINFER_STRATEGY_LAYERED);
    const nn_lifetime *lifetimes = plan.request.steps->lifetimes;
    size_t *last_owner = test_alloc(plan.buffer_count, sizeof *last_owner), reuses = 0;
    for (const nn_region *region = plan.regions; region < plan.regions + plan.region_count;
         region++)
        for (const nn_operand *operand = region->operands;
             operand < region->operands + region->operand_count; operand++) {
            if (!operand->global || !operand->written)
                continue;
            size_t buffer = plan.buffer_of[operand->value->id];
            ck_assert_uint_ge(plan.row_bytes[buffer], nn_value_bytes(&operand->value->base));
            if (last_owner[buffer]) {
                ck_assert_uint_lt(lifetimes[last_owner[buffer]].last_read, region->first);
                reuses++;
            }
            last_owner[buffer] = operand->value->id; /* never 0, which is an input */
        }
    ck_assert_uint_gt(reuses, 0);
}
END_TEST

void add_tests(Suite *suite) {
    size_t devices = COUNT_OF(DEVICES);
    ADD_LOOP_TEST(suite, a_layer_is_planned_for_itself_after_one_that_looks_like_it,
                  COUNT_OF(DEVICES));
    ADD_LOOP_TEST(suite, a_small_network_is_one_dispatch, devices);
    ADD_LOOP_TEST(suite, a_narrow_network_with_many_rows_is_one_dispatch_on_every_unit, devices);
    ADD_TEST(suite, wide_layers_spread_one_row_over_many_groups);
    ADD_LOOP_TEST(suite, a_forced_strategy_is_obeyed, devices);
    ADD_LOOP_TEST(suite, pinned_layers_are_obeyed_unless_the_session_forces_a_strategy, devices);
    ADD_LOOP_TEST(suite, a_network_that_partly_fits_is_mixed_and_cannot_be_fused, devices);
    ADD_LOOP_TEST(suite, the_least_limits_that_opencl_allows_still_give_plans, devices);
    ADD_LOOP_TEST(suite, a_small_largest_buffer_splits_rows_and_weights, devices);
    ADD_LOOP_TEST(suite, long_work_is_sliced, devices);
    ADD_LOOP_TEST(suite, a_slice_is_planned_as_well_as_a_call_of_its_size, devices);
    ADD_LOOP_TEST(suite, a_chain_takes_turns_with_two_buffers, devices);
    ADD_LOOP_TEST(suite, values_that_live_together_never_share_a_buffer, devices);
}
