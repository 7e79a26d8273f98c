/* Which trials to run. A kernel takes a second to build, so not every combination can be tried:
 * each condition cycles with a period of its own, and further rounds meet new combinations. */
#include "core/diagnose/conformance/conformance.h"

#include "core/base/api.h"
#include "core/base/error.h"
#include "core/compile/selection.h"
#include "core/diagnose/conformance/trial.h"
#include "core/os/process.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CYCLE(array, index) ((array)[(index) % COUNT(array)])

static const int64_t WIDTHS[] = {33, 1, 257, 8, 1025, 7, 64};
static const int GROUP_LIMITS[] = {224, 1, 896, 12, 0};
static const int CPU_VECTORS[] = {0, 8, 0, 4, 16};
static const size_t PLANNED_ROWS[] = {37, 1, 515, 5};
static const trial_position POSITIONS[] = {TRIAL_ALONE,    TRIAL_IN_CHAIN, TRIAL_ALONE,
                                           TRIAL_IN_CHAIN, TRIAL_FIRST,    TRIAL_IN_CHAIN};

static trial trial_at(size_t index, bool gpu, const nninfer_layer_type *const *all,
                      const nninfer_check_options *options) {
    int64_t width = CYCLE(WIDTHS, index);
    trial test = {.all = all,
                  .planned_rows = CYCLE(PLANNED_ROWS, index + index / COUNT(PLANNED_ROWS)),
                  .position = CYCLE(POSITIONS, index),
                  .overrides = {.device.shape = gpu ? NN_GPU_SHAPE : NN_CPU_SHAPE, .guard = true}};
    if (options->for_simulator) {
        width = width > 100 ? width / 10 : width;
        test.planned_rows = test.planned_rows > 9 ? 9 : test.planned_rows;
    }
    test.shape = index % 11 % 3 == 2 ? (nninfer_shape){2, {3, width}} : (nninfer_shape){1, {width}};
    if (gpu)
        test.overrides.device.max_items = CYCLE(GROUP_LIMITS, index);
    else
        test.overrides.device.vector = CYCLE(CPU_VECTORS, index);
    return test;
}

static size_t rounds_of(const nninfer_check_options *options) {
    return options->rounds > 1 ? options->rounds : 1;
}

static nninfer_status build_and_run(const trial *test) {
    nninfer_model *model = NULL;
    nninfer_status status = trial_build(test, &model);
    if (status == NNINFER_OK)
        status = trial_run(test, model);
    nninfer_model_release(model);
    return trial_describe(test, status);
}

/* A map's expression never sees the width, so each meets one in a round. */
static nninfer_status check_maps_once(const nninfer_layer_type *const *all, size_t round, bool gpu,
                                      const nninfer_check_options *options) {
    const nninfer_layer_type *const *types = all;
    for (size_t index = 2 * round + gpu; *types; index += 2) {
        trial test = trial_at(index, gpu, all, options);
        test.position = TRIAL_IN_CHAIN;
        test.planned_rows = 37;
        test.shape.dims[test.shape.rank - 1] = 1 + (CYCLE(WIDTHS, index) - 1) % 100;
        for (; *types && test.type_count < TRIAL_MAX_TYPES; types++)
            if (!(*types)->stages && (!nn_is_rule_set(*types) || (*types)->sample))
                test.types[test.type_count++] = *types;
        if (test.type_count)
            NN_TRY(build_and_run(&test));
    }
    return NNINFER_OK;
}

nninfer_status conformance_check_maps(const nninfer_layer_type *const *all,
                                      const nninfer_check_options *options) {
    for (size_t round = 0; round < rounds_of(options); round++) {
        NN_TRY(check_maps_once(all, round, false, options));
        NN_TRY(check_maps_once(all, round, true, options));
    }
    return NNINFER_OK;
}

/* Whatever the width and the limit on a group, some stage of the type must take it. */
static nninfer_status check_support(const nninfer_layer_type *type,
                                    const nninfer_layer_type *const *all,
                                    const nninfer_check_options *options) {
    for (size_t i = 0; i < 2 * COUNT(WIDTHS) * COUNT(GROUP_LIMITS); i++) {
        trial test = trial_at(i / 2, i % 2, all, options);
        test.position = TRIAL_ALONE;
        test.types[test.type_count++] = type;
        nninfer_model *model = NULL;
        bool uses_stage = false;
        nninfer_status status = trial_build(&test, &model);
        if (status == NNINFER_OK)
            status = trial_plan(&test, model, &uses_stage);
        nninfer_model_release(model);
        NN_TRY(trial_describe(&test, status));
    }
    return NNINFER_OK;
}

/* Runs the first variant that accepts the trial, from a start that `index` spreads evenly. */
static nninfer_status run_a_variant(trial *test, size_t index, size_t *runs) {
    int variants = (int)nninfer_max(test->overrides.only_stage->variants, 1);
    double golden = (double)index * 0.6180339887;
    int start = (int)((golden - (double)(size_t)golden) * variants);
    nninfer_model *model = NULL;
    nninfer_status status = trial_build(test, &model);
    for (int i = 0; status == NNINFER_OK && i < variants; i++) {
        test->overrides.only_variant = (start + i) % variants;
        bool uses_stage = false;
        status = trial_plan(test, model, &uses_stage);
        if (status == NNINFER_ERROR_PLAN)
            status = NNINFER_OK;
        if (uses_stage) {
            status = trial_run(test, model);
            ++*runs;
            break;
        }
    }
    nninfer_model_release(model);
    return trial_describe(test, status);
}

static bool has_stage(const nninfer_layer_type *type, const nninfer_stage *stage) {
    for (const nninfer_stage *const *own = type->stages; own && *own; own++)
        if (*own == stage)
            return true;
    return false;
}

static nninfer_status check_no_subgroups(const nn_context *context) {
    int size = 0;
    NN_TRY(nn_probe_subgroups(context, &size));
    return size ? NN_FAIL(NNINFER_ERROR_PLAN, "%s has subgroups, but no stage was offered them",
                          context->device->info.name)
                : NNINFER_OK;
}

/* A stage may go untested for want of a unit only if no device was meant to have one. */
static nninfer_status check_units(unsigned wanted, bool half) {
    conformance_devices held = {0};
    nninfer_status status = conformance_hold_devices(&held);
    for (size_t i = 0; i < held.count; i++) {
        nn_matrix_sources units;
        if (status == NNINFER_OK)
            status = nn_expected_matrix_units(held.contexts[i].device, &units);
        if (status == NNINFER_OK && wanted != NNINFER_UNIT_SUBGROUP)
            status = nn_probe_matrix_units(&held.contexts[i], half, &units);
        else if (status == NNINFER_OK && i == 0) /* of which trial_has_unit speaks */
            status = check_no_subgroups(held.contexts);
        nn_context_close(&held.contexts[i]);
    }
    return status;
}

static nninfer_status check_stage(const nninfer_layer_type *type, const nninfer_stage *stage,
                                  const nninfer_layer_type *const *all,
                                  const nninfer_check_options *options) {
    size_t sharers = 0, place = 0, runs = 0;
    for (const nninfer_layer_type *const *other = all; *other; other++) {
        place = *other == type ? sharers : place;
        sharers += has_stage(*other, stage);
    }
    size_t cases = rounds_of(options) * COUNT(WIDTHS) * (stage->variants > 1 ? 2 : 1);
    size_t share = (size_t)nninfer_ceil_div((int64_t)cases, nninfer_max((int64_t)sharers, 1));
    /* A share in which the stage never runs is followed by others. */
    for (size_t i = 0; i < share || (runs == 0 && i < 16 * COUNT(WIDTHS)); i++)
        for (int gpu = stage->units != 0; gpu <= 1; gpu++) {
            trial test = trial_at(place * share + i, gpu, all, options);
            test.types[test.type_count++] = type;
            test.overrides.only_stage = stage;
            bool has_unit = true;
            if (stage->units == NNINFER_UNIT_SUBGROUP) {
                NN_TRY(trial_has_unit(&test, &has_unit));
            } else if (stage->units) {
                test.precision = i / 2 % 2 ? NNINFER_PRECISION_TF32 : NNINFER_PRECISION_F16;
                test.overrides.device.max_items = 0;
                NN_TRY(trial_has_unit(&test, &has_unit));
            }
            if (!has_unit)
                return check_units(stage->units, test.precision == NNINFER_PRECISION_F16);
            NN_TRY(run_a_variant(&test, place * share + i, &runs));
        }
    return runs ? NNINFER_OK
                : NN_FAIL(NNINFER_ERROR_PLAN, "the stage %s of %s never ran", stage->name,
                          type->name);
}

nninfer_status conformance_check_stages(const nninfer_layer_type *type,
                                        const nninfer_layer_type *const *all,
                                        const nninfer_check_options *options) {
    if (type->stages)
        NN_TRY(check_support(type, all, options));
    for (const nninfer_stage *const *stage = type->stages; stage && *stage; stage++)
        NN_TRY(check_stage(type, *stage, all, options));
    return NNINFER_OK;
}

nninfer_status conformance_hold_devices(conformance_devices *held) {
    const char *choice = nn_env("NNINFER_DEVICE");
    nn_selection selection;
    NN_TRY(nn_select_devices(choice && *choice ? choice : "auto", &selection));
    if (selection.count == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "conformance needs an OpenCL device");
    for (; held->count < selection.count; held->count++) {
        held->contexts[held->count].device = selection.devices[held->count];
        NN_TRY(nn_context_open(&held->contexts[held->count], NULL));
    }
    return NNINFER_OK;
}

static nninfer_status check_all(const nninfer_layer_type *const *types,
                                const nninfer_check_options *options) {
    NN_TRY(conformance_check_maps(types, options));
    for (const nninfer_layer_type *const *type = types; *type; type++)
        NN_TRY(conformance_check_stages(*type, types, options));
    return NNINFER_OK;
}

nninfer_status nninfer_check_layers(const nninfer_layer_type *const *types,
                                    const nninfer_check_options *given) {
    if (!types || !*types)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "there are no layer types to check");
    nninfer_check_options options;
    conformance_devices held = {0};
    NN_TRY(nn_read_options(&options, sizeof options, given));
    nninfer_status status = conformance_hold_devices(&held);
    if (status == NNINFER_OK)
        status = check_all(types, &options);
    for (size_t i = 0; i < held.count; i++)
        nn_context_close(&held.contexts[i]);
    return status;
}
