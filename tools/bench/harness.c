#include "tools/bench/harness.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* Calls enqueued before each wait when data stays on the device; as in time_torch.py. */
enum { BURST = 10, MAX_SAMPLES = 1 << 17, CACHE_LINE = 64 };

void bench_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

double bench_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

size_t bench_parse_size(const char *text) {
    char *end;
    size_t value = strtoul(text, &end, 10);
    if (end == text || *end)
        bench_die("'%s' is not a whole number", text);
    return value;
}

void *bench_allocate(size_t bytes) {
    void *memory = aligned_alloc(CACHE_LINE, (bytes / CACHE_LINE + 1) * CACHE_LINE);
    if (!memory)
        bench_die("out of memory");
    return memset(memory, 0xFF, bytes);
}

void *bench_read(const char *path, size_t *bytes) {
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status) != 0)
        bench_die("cannot open %s", path);
    *bytes = (size_t)status.st_size;
    void *data = bench_allocate(*bytes);
    if (fread(data, 1, *bytes, file) != *bytes)
        bench_die("cannot read %s", path);
    fclose(file);
    return data;
}

void bench_write(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0)
        bench_die("cannot write %s", path);
}

bench_job bench_parse_job(int argc, char **argv, size_t least_arguments) {
    if ((size_t)argc < 5 + least_arguments)
        bench_die("too few arguments: tools/bench/run starts this program");
    bench_job job = {.input_prefix = argv[1],
                     .output_prefix = argv[2],
                     .rows = bench_parse_size(argv[3]),
                     .on_device = strcmp(argv[4], "device") == 0,
                     .arguments = argv + 5,
                     .argument_count = (size_t)argc - 5};
    char *text = getenv("BENCH_STATE"), *rest = NULL;
    for (size_t i = 0; i < BENCH_MAX_PORTS && text; i++) {
        job.input_names[i] = strtok_r(i ? NULL : text, "\n", &rest);
        const char *next = strtok_r(NULL, "\n", &rest);
        job.next_names[i] = next && strcmp(next, "-") != 0 ? next : NULL;
    }
    return job;
}

void *bench_read_input(const bench_job *job, size_t index, size_t bytes) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%zu", job->input_prefix, index);
    size_t found;
    void *data = bench_read(path, &found);
    if (found != bytes)
        bench_die("%s has %zu bytes, not %zu", path, found, bytes);
    return data;
}

size_t bench_read_shape(const bench_job *job, size_t index, int64_t dims[BENCH_MAX_RANK]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%zu.shape", job->input_prefix, index);
    size_t bytes;
    void *data = bench_read(path, &bytes);
    if (bytes > BENCH_MAX_RANK * sizeof *dims)
        bench_die("%s has more than %d axes", path, BENCH_MAX_RANK);
    memcpy(dims, data, bytes);
    free(data);
    return bytes / sizeof *dims;
}

void bench_write_output(const bench_job *job, size_t index, const void *data, size_t bytes) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%zu", job->output_prefix, index);
    bench_write(path, data, bytes);
}

static double time_calls(int calls, void (*call)(void *), void (*wait)(void *), void *state) {
    double start = bench_now_us();
    for (int i = 0; i < calls; i++)
        call(state);
    if (wait)
        wait(state);
    return (bench_now_us() - start) / calls;
}

void bench_serve(const bench_job *job, void (*call)(void *), void (*wait)(void *), void *state) {
    static double samples[MAX_SAMPLES];
    if (!job->on_device)
        wait = NULL;
    time_calls(1, call, wait, state);
    puts("ready");
    char line[64];
    for (bool first = true; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); first = false) {
        if (first && job->before_first_turn)
            job->before_first_turn(state);
        double end = bench_now_us() + strtod(line, NULL) * 1e6;
        size_t count = 0;
        do {
            if (job->before_call)
                job->before_call(state);
            samples[count++] = time_calls(wait ? BURST : 1, call, wait, state);
        } while (count < MAX_SAMPLES && bench_now_us() < end);
        double median = bench_median(samples, count); /* which sorts them */
        printf("%.4f %.4f\n", median, samples[count * 99 / 100]);
    }
}
