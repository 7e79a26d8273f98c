/* Planning and running one trial, and judging its results. */
#include "core/diagnose/conformance/trial.h"

#include "core/api/inspect.h"
#include "core/api/run.h"
#include "core/api/session.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/diagnose/written.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Of an element's own size plus the mean size, since a sum may cancel. */
static const double TOLERANCE = 1e-5, REDUCED_TOLERANCE = 1e-2;

/* Odd, and enough for a second tile that is not full. */
static size_t rows_of(const trial *test) {
    return (size_t)nninfer_min((int64_t)test->planned_rows + 2, 67);
}

static nninfer_status open_device(const trial *test, nninfer_model *model,
                                  nninfer_session **session) {
    nninfer_options options = {.size = sizeof options,
                               .cache_dir = "",
                               .precision = test->precision,
                               .strategy = test->position == TRIAL_ALONE ? NNINFER_STRATEGY_LAYERED
                                                                         : NNINFER_STRATEGY_FUSED};
    return nn_session_open(model, &options, &test->overrides, session);
}

nninfer_status trial_plan(const trial *test, nninfer_model *model, bool *uses_stage) {
    nninfer_session *session = NULL;
    nn_arena arena = {0};
    nn_plan plan = {0};
    nninfer_status status = open_device(test, model, &session);
    if (status == NNINFER_OK) {
        nn_session_view view = nn_session_inspect(session);
        nn_request request = nn_specialization_request(view.specialization, view.devices->at,
                                                       (int64_t)test->planned_rows);
        status = nn_plan_make(&arena, &request, &plan);
    }
    *uses_stage = false;
    for (size_t i = 0; status == NNINFER_OK && i < plan.region_count; i++)
        for (size_t k = 0; k < plan.regions[i].count; k++)
            *uses_stage |= plan.regions[i].choices[k].stage == test->overrides.only_stage;
    nn_arena_free(&arena);
    nninfer_close(session);
    return status;
}

nninfer_status trial_has_unit(const trial *test, bool *has_unit) {
    nninfer_model *model = NULL;
    nninfer_session *session = NULL;
    nninfer_status status = trial_build(test, &model);
    if (status == NNINFER_OK)
        status = open_device(test, model, &session);
    *has_unit = status == NNINFER_OK &&
                nn_has_units(&nn_session_inspect(session).devices->at->limits.target,
                             test->overrides.only_stage->units);
    nninfer_close(session);
    nninfer_model_release(model);
    return status;
}

static double mean_size(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += isfinite(values[i]) ? fabsf(values[i]) : 0;
    return sum / (double)count;
}

static bool near(double got, double expected, double typical, double tolerance) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(got) : got == expected;
    return fabs(got - expected) <= tolerance * (fabs(expected) + typical) + 1e-30;
}

/* A bool as its byte, which must be 0 or 1. */
static double element(nninfer_type type, const void *data, int64_t i) {
    return type == NNINFER_BOOL ? ((const uint8_t *)data)[i] : nninfer_get_real(type, data, i);
}

static nninfer_status compare(const nninfer_port *port, size_t rows, const void *got,
                              const void *expected, double tolerance) {
    int64_t width = (int64_t)port->elements, count = width * (int64_t)rows;
    bool real = port->type == NNINFER_FLOAT32;
    double typical = real ? mean_size(expected, count) : 0;
    size_t size = nninfer_type_size(port->type);
    for (int64_t i = 0; i < count; i++) {
        double a = element(port->type, got, i), b = element(port->type, expected, i);
        if (real ? !near(a, b, typical, tolerance)
                 : memcmp((const char *)got + i * size, (const char *)expected + i * size, size) !=
                       0)
            return NN_FAIL(NNINFER_ERROR_DEVICE,
                           "%s gives %.9g, not %.9g, for element %" PRId64 " of row %" PRId64,
                           port->name, a, b, i % width, i / width);
    }
    return NNINFER_OK;
}

static nninfer_status run_both(const trial *test, nninfer_session *device, nn_arena *arena) {
    const nninfer_model *model = nninfer_session_model(device);
    const nn_steps *steps = &nn_session_inspect(device).specialization->steps;
    size_t rows = rows_of(test);
    void **got = nn_ports_make(arena, steps, rows, NULL);
    void **expected = got ? nn_ports_make(arena, steps, rows, got) : NULL;
    if (!expected)
        return NNINFER_ERROR_MEMORY;
    int64_t width = nninfer_shape_count(&test->shape);
    uint64_t seed = 0x5EED5EED; /* unlike the small seeds of the samples' constants */
    for (int64_t i = 0; i < width * (int64_t)rows; i++)
        ((float *)got[0])[i] = 2 * nn_random(&seed) - 1;
    /* The NaN in row 1 must reach what the reference says, and no other row. */
    ((float *)got[0])[width + width / 2] = NAN;
    NN_TRY(nninfer_prepare(device, test->planned_rows));
    NN_TRY(nn_session_run(device, got, rows));
    NN_TRY(nn_run_as_written(&model->graph, expected, rows));
    for (size_t i = 0; i < nninfer_model_output_count(model); i++)
        NN_TRY(compare(nninfer_model_output(model, i), rows, got[i + 1], expected[i + 1],
                       test->precision ? REDUCED_TOLERANCE : TOLERANCE));
    return NNINFER_OK;
}

nninfer_status trial_run(const trial *test, nninfer_model *model) {
    nninfer_session *device = NULL;
    nn_arena arena = {0};
    nninfer_status status = open_device(test, model, &device);
    if (status == NNINFER_OK)
        status = run_both(test, device, &arena);
    nn_arena_free(&arena);
    nninfer_close(device);
    return status;
}

nninfer_status trial_describe(const trial *test, nninfer_status status) {
    static const char *const positions[] = {"alone", "first in a chain", "within a chain"};
    if (status == NNINFER_OK)
        return status;
    const nn_overrides *overrides = &test->overrides;
    char cause[1024];
    nn_format(cause, sizeof cause, "%s", nninfer_error());
    return nninfer_fail(
        status,
        "%s on %s, stage %s, variant %d, %s, in %s, planned for %zu rows on a %s with "
        "vector width %d and group limit %d (0 is the device's): %s",
        test->type_count == 1 ? test->types[0]->name : "maps",
        nninfer_shape_text(&test->shape).text,
        overrides->only_stage ? overrides->only_stage->name : "any", overrides->only_variant,
        positions[test->position], nn_precision_name(test->precision), test->planned_rows,
        overrides->device.shape == NN_GPU_SHAPE ? "GPU" : "CPU", overrides->device.vector,
        overrides->device.max_items, cause);
}
