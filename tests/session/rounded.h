/* Running a model at a reduced precision, beside the reference. */
#ifndef NN_TESTS_SESSION_ROUNDED_H
#define NN_TESTS_SESSION_ROUNDED_H

#include "tests/session/fixtures.h"

#include "tests/session/plain_matrix.cl.h"
#include "tests/session/plain_warpgroup.cl.h"

#include <math.h>
#include <stdlib.h>

/* None on a GPU, whose own tensor cores are then tested. */
static inline nn_matrix_sources stand_in_units(bool warpgroups) {
    const char *device = getenv("NNINFER_DEVICE");
    return device && !strcmp(device, "gpu")
               ? (nn_matrix_sources){0}
               : (nn_matrix_sources){plain_matrix_cl, warpgroups ? plain_warpgroup_cl : NULL};
}

static inline nninfer_status open_built(void (*build)(nninfer_graph *, void *), const void *user,
                                        bool half_tensors, nninfer_options options,
                                        const nn_overrides *overrides, nninfer_session **session) {
    nninfer_model_options loading = {.size = sizeof loading, .half_tensors = half_tensors};
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("test", build, (void *)user, &loading, &model));
    options.size = sizeof options;
    nninfer_status status = nn_session_open(model, &options, overrides, session);
    nninfer_model_release(model);
    return status;
}

/* The error of output 0 on seeded rows. A NaN in the last but one must stay in that row. */
static inline double error_of(nninfer_session *session, size_t rows) {
    nninfer_model *model = session->shape->specialization->model;
    const nninfer_port *in = nninfer_model_input(model, 0), *out = nninfer_model_output(model, 0);
    size_t inputs = rows * in->elements, outputs = rows * out->elements;
    float *x = test_random(inputs, rows), *y[2];
    x[inputs - in->elements - 1] = NAN;
    void *stored = test_alloc(inputs, sizeof(float));
    for (size_t i = 0; i < inputs; i++)
        nninfer_set_real(in->type, stored, (int64_t)i, x[i]);
    nninfer_session *sides[] = {session, open_session(model, "reference", 0, NULL)};
    for (size_t side = 0; side < 2; side++) {
        void *result = test_alloc(outputs, sizeof(float));
        ASSERT_OK(nninfer_run_tensors(sides[side], &(nninfer_input){in->type, stored, SIZE_MAX}, 1,
                                      &(nninfer_output){out->type, result, SIZE_MAX}, 1, rows));
        y[side] = test_alloc(outputs, sizeof(float));
        for (size_t i = 0; i < outputs; i++)
            y[side][i] = (float)nninfer_get_real(out->type, result, (int64_t)i);
    }
    ck_assert_float_nan(y[0][outputs - out->elements - 1]);
    for (size_t i = 0; i < outputs; i++)
        if (isnan(y[0][i]) && isnan(y[1][i]))
            y[0][i] = y[1][i] = 0;
    return test_relative_error(y[0], y[1], outputs);
}

static inline void assert_rounded_only(nninfer_session *session, size_t rows) {
    double error = error_of(session, rows);
    ck_assert_msg(error > 1e-5 && error < 2e-3, "the error is %g", error);
}

#endif
