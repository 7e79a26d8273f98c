/* After nninfer_prepare, runs neither compile nor allocate, and OpenCL objects do not pile up.
 * The linker's --wrap sends our code's calls here, and leaves the driver's own alone. */
#include "tests/session/fixtures.h"

static long allocations, builds, live_objects;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(result, name, parameters, arguments, effect) \
    result __real_##name parameters; \
    result __wrap_##name parameters; \
    result __wrap_##name parameters { \
        effect; \
        return __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size), allocations++)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), allocations++)
WRAP(void *, realloc, (void *old, size_t size), (old, size), allocations++)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), allocations++)
WRAP(cl_int, clBuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
      void (*notify)(cl_program, void *), void *user),
     (program, count, ids, options, notify, user), builds++)
WRAP(cl_mem, clCreateBuffer,
     (cl_context context, cl_mem_flags flags, size_t size, void *memory, cl_int *code),
     (context, flags, size, memory, code), live_objects++)
WRAP(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *code),
     (program, name, code), live_objects++)
WRAP(cl_command_queue, clCreateCommandQueue,
     (cl_context context, cl_device_id id, cl_command_queue_properties properties, cl_int *code),
     (context, id, properties, code), live_objects++)
WRAP(cl_int, clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
      const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
      cl_event *event),
     (queue, kernel, rank, offset, global, local, count, waits, event),
     live_objects += event != NULL)
WRAP(cl_int, clReleaseMemObject, (cl_mem buffer), (buffer), live_objects--)
WRAP(cl_int, clReleaseKernel, (cl_kernel kernel), (kernel), live_objects--)
WRAP(cl_int, clReleaseCommandQueue, (cl_command_queue queue), (queue), live_objects--)
WRAP(cl_int, clReleaseEvent, (cl_event event), (event), live_objects--)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* One for each kind of transfer. */
static const struct {
    size_t rows;
    nn_overrides overrides;
} SETUPS[] = {{1, {0}}, {4000, {0}}, {1, {.staged = true}}};

static nninfer_session *open_prepared(nninfer_model *model, int setup) {
    nninfer_options options = {
        .size = sizeof options, .device = pocl_device(true), .strategy = NNINFER_STRATEGY_LAYERED};
    nninfer_session *session = NULL;
    ASSERT_OK(nn_session_open(model, &options, &SETUPS[setup].overrides, &session));
    ASSERT_OK(nninfer_prepare(session, SETUPS[setup].rows));
    return session;
}

static bool ignore(const nninfer_event *event, void *user) { return true; }

START_TEST(a_prepared_session_neither_compiles_nor_allocates) {
    nninfer_model *model = MLP(16, 32, 4);
    batch data = make_batch(model, 5000);
    allocations = builds = 0;
    nninfer_session *session = open_prepared(model, _i);
    ck_assert(allocations > 0 && builds > 0);
    allocations = builds = 0;
    int failures = 0; /* Check's assertions allocate */
    for (int listening = 0; listening < 2; listening++) {
        nninfer_listen(session, listening ? ignore : NULL, NULL);
        for (size_t rows = 1; rows < data.rows; rows *= 7)
            failures += nninfer_run(session, data.input, data.output, rows) != NNINFER_OK;
        failures += nninfer_run(session, data.input, data.output, data.rows) != NNINFER_OK;
    }
    ck_assert_int_eq(allocations, 0);
    ck_assert_int_eq(failures, 0);
    ck_assert_int_eq(builds, 0);
    assert_batch_right(&data);
    nninfer_close(session);
}
END_TEST

/* Listens to every other run, and cancels every third of those after its first layer. */
static nninfer_status run_varied(nninfer_session *session, const batch *data, int number) {
    static event_log log;
    log.count = 0;
    log.cancel_at = number % 3 ? 0 : 2;
    nninfer_listen(session, number % 2 ? log_event : NULL, &log);
    nninfer_status status = nninfer_run(session, data->input, data->output, data->rows);
    return status == NNINFER_CANCELLED ? NNINFER_OK : status;
}

START_TEST(live_objects_are_flat_and_closing_releases_them) {
    nninfer_model *model = MLP(16, 32, 4);
    batch data = make_batch(model, 2);
    live_objects = 0;
    nninfer_session *session = open_prepared(model, _i);
    ASSERT_OK(run_varied(session, &data, 1)); /* makes the queues that profile */
    long settled = live_objects;
    ck_assert_int_gt(settled, 0);
    nninfer_status status = NNINFER_OK;
    for (int number = 0; number < 100000 && status == NNINFER_OK; number++)
        status = run_varied(session, &data, number);
    ASSERT_OK(status);
    ck_assert_int_eq(live_objects, settled);
    nninfer_close(session);
    ck_assert_int_eq(live_objects, 0);
}
END_TEST

void add_tests(Suite *suite) {
    nninfer_set_up_pocl();
    ADD_LOOP_TEST(suite, a_prepared_session_neither_compiles_nor_allocates, COUNT_OF(SETUPS));
    ADD_LOOP_TEST(suite, live_objects_are_flat_and_closing_releases_them, COUNT_OF(SETUPS));
}
