/* time_planning MODEL DEVICE ROWS: prints the milliseconds of this thread's processor time that
 * loading takes, and then planning, up to the moment when the first kernel would be compiled. */
#include "nninfer/nninfer.h"
#include "tools/bench/harness.h"

#include <stdio.h>
#include <time.h>

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool stop_at_compiling(const nninfer_event *event, void *user) {
    return event->kind != NNINFER_EVENT_COMPILE;
}

int main(int argc, char **argv) {
    if (argc != 4)
        bench_die("usage: time_planning MODEL DEVICE ROWS");
    nninfer_options options = {
        .size = sizeof options, .device = argv[2], .cache_dir = "", .listener = stop_at_compiling};
    /* The first session stays open while the second is timed, so the driver has started. */
    nninfer_session *sessions[2] = {NULL};
    double began = 0, loaded = 0, planned = 0;
    for (size_t i = 0; i < 2; i++) {
        nninfer_model *model = NULL;
        began = now_ms();
        if (nninfer_model_load(argv[1], NULL, &model))
            bench_die("%s", nninfer_error());
        loaded = now_ms();
        if (nninfer_open_model(model, &options, &sessions[i]) ||
            nninfer_prepare(sessions[i], bench_parse_size(argv[3])) != NNINFER_CANCELLED)
            bench_die("%s", nninfer_error());
        planned = now_ms();
        nninfer_model_release(model);
    }
    printf("%f %f\n", loaded - began, planned - loaded);
    nninfer_close(sessions[0]);
    nninfer_close(sessions[1]);
    return 0;
}
