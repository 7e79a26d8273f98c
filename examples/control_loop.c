/* A control loop: a small network steers a simulated cart to position 1. Everything slow happens
 * before the loop, so a step neither compiles nor allocates. With `resident` it dispatches nothing
 * either; where the device cannot do that, the log says so, and the loop still works. */
#include <nninfer/nninfer.h>
#include <stdio.h>

/* A real policy would be a file, or be linked into the program just like this. */
static const char POLICY[] =
    "inputs: {state: 2}  # distance from the target, and speed\n"
    "layers:\n"
    "  - {type: dense, units: 2, weight: [[2, 0], [0, 2]], bias: false, activation: tanh}\n"
    "  - {name: force, type: dense, units: 1, weight: [[-2, -2]], bias: false}\n";

static void log_warnings(nninfer_log_level level, const char *message, void *user) {
    if (level >= NNINFER_LOG_WARNING)
        fprintf(user, "warning: %s\n", message);
}

static nninfer_status open_policy(nninfer_session **session) {
    const nninfer_file file = {"policy.yaml", POLICY, sizeof POLICY - 1};
    const nninfer_model_options load = {.size = sizeof load, .files = &file, .file_count = 1};
    const nninfer_options options = {
        .size = sizeof options, .resident = true, .logger = log_warnings, .logger_user = stderr};
    nninfer_model *model = NULL;
    nninfer_status status = nninfer_model_load(file.name, &load, &model);
    if (status == NNINFER_OK)
        status = nninfer_open_model(model, &options, session);
    nninfer_model_release(model); /* the session keeps it */
    return status;
}

int main(void) {
    const float target = 1, step_seconds = 0.01F;
    float position = 0, speed = 0, state[2], force = 0;
    nninfer_session *session = NULL;
    nninfer_set_up_pocl();
    bool failed = open_policy(&session) || nninfer_prepare(session, 1) ||
                  nninfer_bind_input(session, "state", NNINFER_FLOAT32, state, sizeof state) ||
                  nninfer_bind_output(session, "force", NNINFER_FLOAT32, &force, sizeof force);
    for (int step = 0; step < 1000 && !failed; step++) {
        state[0] = position - target;
        state[1] = speed;
        failed = nninfer_run_bound(session, 1) != NNINFER_OK;
        speed += force * step_seconds;
        position += speed * step_seconds;
    }
    if (failed)
        fprintf(stderr, "%s\n", nninfer_error());
    else
        printf("position %.3f\n", position);
    nninfer_close(session);
    return failed;
}
