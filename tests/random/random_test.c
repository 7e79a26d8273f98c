/* Seeded random graphs, against each graph as it was written. See docs/testing.md for the
 * variables. Workers take the seeds in turn, so a crash or a hang costs only the seed that caused
 * it. */
#define _DEFAULT_SOURCE /* NOLINT: for MAP_ANONYMOUS */
#include "core/os/clock.h"
#include "tests/random/trial.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_JOBS = 256, HANG_SECONDS = 300 };

/* In memory that the workers share. */
typedef struct {
    atomic_ulong next;
    unsigned long end, deadline_ns;
    tally counts;
    struct {
        pid_t process;
        setup setup;
        unsigned long seed;
    } jobs[MAX_JOBS];
} sweep;

static unsigned long variable(const char *name, unsigned long preset) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : preset;
}

static void start_worker(sweep *all, size_t job) {
    (void)fflush(NULL);
    pid_t process = fork();
    if (process) {
        ck_assert_int_gt(all->jobs[job].process = process, 0);
        return;
    }
    (void)setvbuf(stderr, NULL, _IOFBF, 1 << 16); /* so that a failure's lines stay together */
    for (unsigned long seed; nn_now_ns() < all->deadline_ns && (seed = all->next++) < all->end;) {
        all->jobs[job].seed = seed;
        all->counts.seeds++;
        alarm(HANG_SECONDS);
        all->counts.failures += !trial_run(seed, &all->jobs[job].setup);
        (void)fflush(stderr);
    }
    trial_release_device();
    exit(EXIT_SUCCESS);
}

static void supervise(sweep *all) {
    int status = 0;
    for (pid_t ended; (ended = wait(&status)) > 0;)
        for (size_t job = 0; job < MAX_JOBS && status; job++) {
            if (all->jobs[job].process != ended)
                continue;
            (void)fprintf(stderr, "seed %lu FAILED: its process ended by %s\n", all->jobs[job].seed,
                          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "an exit");
            all->counts.failures++;
            if (all->next < all->end && nn_now_ns() < all->deadline_ns)
                start_worker(all, job);
        }
}

static void run_seeds(const char *device, unsigned long count) {
    sweep *all = mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(all != MAP_FAILED);
    unsigned long first = variable("RANDOM_FIRST", 1);
    all->next = first;
    all->end = first + variable("RANDOM_COUNT", count);
    all->deadline_ns = nn_now_ns() + variable("RANDOM_SECONDS", 1000000) * 1000000000;
    for (size_t job = 0; job < variable("RANDOM_JOBS", 1) && job < MAX_JOBS; job++) {
        all->jobs[job].setup = (setup){.device = device,
                                       .folder = test_path(test_format("job%zu", job)),
                                       .most_rows = (int64_t)variable("RANDOM_ROWS", 2000),
                                       .verbose = all->end == first + 1,
                                       .counts = &all->counts};
        (void)mkdir(all->jobs[job].setup.folder, 0700);
        start_worker(all, job);
    }
    supervise(all);
    const tally *sum = &all->counts;
    printf("%lu seeds from %lu: %lu failed. Rewritten %lu, saved %lu, with a forced stage %lu, "
           "resident %lu, padded lengths %lu. Rows %lu, of which %lu overflowed.\n",
           sum->seeds, first, sum->failures, sum->rewritten, sum->saved, sum->forced, sum->resident,
           sum->padded, sum->rows, sum->unjudged_rows);
    ck_assert_msg(sum->failures == 0, "to repeat seed N: RANDOM_FIRST=N RANDOM_COUNT=1");
    ck_assert(sum->seeds < 100 || 10 * sum->unjudged_rows < sum->rows);
    munmap(all, sizeof *all);
}

START_TEST(rewrites) { run_seeds("reference", 1000); }
END_TEST

START_TEST(kernels) { run_seeds(NULL, 12); }
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, rewrites);
    ADD_TEST(suite, kernels);
}
