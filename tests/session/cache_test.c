/* The cache of built programs. Each run is a new process, so this one never uses OpenCL. */
#define _DEFAULT_SOURCE /* NOLINT: for syscall */
#include "core/opencl/eviction.h"
#include "tests/faults/layer.h"
#include "tests/session/children.h"
#include "tests/session/fixtures.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* How many of the programs came from the cache. */
enum { HIT, MISS, MIXED, FAILED };
enum { PROCESSES = 8 };

typedef struct {
    nninfer_model *model;
    batch data;
    const char *cache_dir;
    bool unprivileged;
} job;

static job make_job(const char *folder, int64_t hidden) {
    nninfer_model *model = MLP(4, hidden, 2);
    return (job){model, make_batch(model, 1), folder[0] ? test_path(folder) : ""};
}

static int binaries, sources;

static verdict count_programs(call_kind kind, const char *function) {
    binaries += !strcmp(function, "clCreateProgramWithBinary");
    sources += !strcmp(function, "clCreateProgramWithSource");
    return VERDICT_PASS;
}

/* Permissions then hold for the superuser too. */
static bool drop_privileges(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none) == 0;
}

static int run_job(const void *argument) {
    const job *work = argument;
    const batch *data = &work->data;
    nninfer_options options = {
        .size = sizeof options, .device = "cpu", .cache_dir = work->cache_dir};
    layer_set_hook(count_programs);
    nninfer_session *session = NULL;
    if ((work->unprivileged && !drop_privileges()) ||
        nninfer_open_model(work->model, &options, &session) ||
        nninfer_run(session, data->input, data->output, 1) ||
        !(test_relative_error(data->output, data->expected, data->output_count) < 1e-5)) {
        fprintf(stderr, "failed or wrong: %s\n", nninfer_error());
        return FAILED;
    }
    nninfer_close(session);
    return !sources ? HIT : binaries ? MIXED : MISS;
}

static int run(const job *work) { return await_child(start_child(run_job, work)); }

/* The files in a cache, hidden ones too, in a list that ends with NULL. */
static const char **entries(const char *cache_dir) {
    glob_t found = {0};
    glob(test_format("%s/*/*", cache_dir), 0, NULL, &found);
    glob(test_format("%s/*/.[!.]*", cache_dir), GLOB_APPEND, NULL, &found);
    const char **paths = test_alloc(found.gl_pathc + 1, sizeof *paths);
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i] = test_format("%s", found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

static void overwrite(const char *path, const char *bytes, size_t size) {
    ck_assert_int_eq(rename(test_write("replacement", bytes, size), path), 0);
}

START_TEST(a_second_process_compiles_nothing_but_another_model_does) {
    job first = make_job("shared", 8), other = make_job("shared", 9);
    ck_assert_int_eq(run(&first), MISS);
    ck_assert_int_eq(run(&first), HIT);
    ck_assert_int_eq(run(&other), MIXED); /* the probe of the driver is the same */
    ck_assert_int_eq(run(&first), HIT);
}
END_TEST

START_TEST(a_damaged_entry_is_a_miss_and_is_replaced) {
    job work = make_job(test_format("damaged%d", _i), 8);
    ck_assert_int_eq(run(&work), MISS);
    for (const char **path = entries(work.cache_dir); *path; path++) {
        size_t size = 0;
        char *bytes = test_read(*path, &size);
        const size_t lengths[] = {size, size / 2, 0};
        bytes[size - size / 4] ^= 1;
        overwrite(*path, bytes, lengths[_i]);
    }
    ck_assert_int_eq(run(&work), MISS); /* so the driver saw no binary */
    ck_assert_int_eq(run(&work), HIT);
}
END_TEST

START_TEST(an_entry_serves_only_its_own_source_device_and_driver) {
    const nninfer_device_info device = {
        .name = "a", .platform = "b", .driver = "1", .version = "2"};
    nninfer_device_info others[] = {device, device, device, device, device};
    others[1].name = others[2].platform = others[3].driver = others[4].version = "new";
    const char *dir = test_path("keys");
    nn_cache_path stored, wanted;
    nn_bytes file = {0}, contents = {0};
    ck_assert(nn_cache_locate(dir, "programs", "bin", &device, "source", &stored));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        nn_cache_store(&stored, (nn_bytes){(const unsigned char *)"binary", 6});
        ck_assert(nn_cache_fetch(&stored, &file, &contents));
        nn_bytes_free(&file);
        ck_assert(
            nn_cache_locate(dir, "programs", "bin", &others[i], i ? "source" : "new", &wanted));
        ck_assert_str_ne(wanted.text, stored.text);
        ck_assert_int_eq(rename(stored.text, wanted.text), 0);
        ck_assert(!nn_cache_fetch(&wanted, &file, &contents));
        nn_bytes_free(&file);
    }
}
END_TEST

static int find_by_what_the_driver_saw(const void *argument) {
    const job *work = argument;
    if (run_job(work) != MISS)
        return FAILED;
    nn_cache_path path;
    const char *key = test_format("%s\n%s", layer_last_options(), layer_last_source());
    for (size_t i = 0; nninfer_device_at(i); i++)
        if (nn_cache_locate(work->cache_dir, "programs", "bin", nninfer_device_at(i), key, &path) &&
            access(path.text, F_OK) == 0)
            return HIT;
    return MISS;
}

START_TEST(the_key_is_the_options_and_the_source) {
    job work = make_job("keyed", 8);
    ck_assert_int_eq(await_child(start_child(find_by_what_the_driver_saw, &work)), HIT);
}
END_TEST

/* A sparse file in the cache. */
static const char *plant(const char *folder, const char *name, off_t bytes, time_t minutes_old) {
    const char *path = test_path(test_format("%s/%s", folder, name));
    const struct timespec then = {time(NULL) - 60 * minutes_old};
    ASSERT_OK(nn_file_make_parents(path));
    ASSERT_OK(nn_file_replace(path, NULL, 0));
    ck_assert_int_eq(truncate(path, bytes), 0);
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
    return path;
}

#define HASH "0123456789abcdef0123456789abcde"

START_TEST(compiling_evicts_the_least_recently_used_and_stale_drafts_but_nothing_else) {
    enum { THIRD = NN_MAX_CACHE_BYTES / 3, YEAR = 365 * 24 * 60 };
    job used = make_job("full", 8), other = make_job("full", 9);
    ck_assert_int_eq(run(&used), MISS);
    for (const char **path = entries(used.cache_dir); *path; path++)
        ck_assert_int_eq(utimensat(AT_FDCWD, *path, (struct timespec[2]){{0}}, 0), 0);
    const char *stay[] = {plant("full/programs", HASH "0.bin", THIRD, 1),
                          plant("full/programs", HASH "1.bin", THIRD, 2),
                          plant("full/programs", HASH "2.bin.77-0.tmp", 1, 1),
                          plant("full/programs", "the-users-own.bin", THIRD, YEAR),
                          plant("full/programs", "the-users-own.tmp", 1, YEAR),
                          plant("full/tuning", HASH "3.json", NN_MAX_CACHE_BYTES, YEAR)};
    const char *go[] = {plant("full/programs", HASH "4.bin", THIRD, 3),
                        plant("full/programs", HASH "5.bin", 1, 4),
                        plant("full/programs", HASH "6.bin.77-0.tmp", 1, 61),
                        plant("full/tuning", HASH "7.json.77-0.tmp", 1, 61)};
    ck_assert_int_eq(run(&used), HIT); /* which makes the oldest entries the latest */
    ck_assert_int_eq(run(&other), MIXED);
    for (size_t i = 0; i < COUNT_OF(stay); i++)
        ck_assert_msg(access(stay[i], F_OK) == 0, "%s is gone", stay[i]);
    for (size_t i = 0; i < COUNT_OF(go); i++)
        ck_assert_msg(access(go[i], F_OK) != 0, "%s is left", go[i]);
    ck_assert_int_eq(run(&used), HIT);
}
END_TEST

START_TEST(a_cache_that_cannot_be_written_still_runs) {
    test_write_text("file", "");
    job blocked = make_job("file/cache", 8);
    ck_assert_int_eq(run(&blocked), MISS);
    ck_assert_int_eq(run(&blocked), MISS);

    job cached = make_job("read_only", 8), other = make_job("read_only", 9);
    const char *programs = test_path("read_only/programs");
    ck_assert_int_eq(run(&cached), MISS);
    ck_assert_int_eq(chmod(programs, 0500), 0);
    cached.unprivileged = other.unprivileged = true;
    ck_assert_int_eq(run(&cached), HIT);
    ck_assert_int_eq(run(&other), MIXED);
    ck_assert_int_eq(run(&other), MIXED); /* it was not stored */
    ck_assert_int_eq(chmod(programs, 0700), 0);
}
END_TEST

START_TEST(an_empty_name_keeps_nothing) {
    job work = make_job("", 8);
    ck_assert_int_eq(run(&work), MISS);
    ck_assert_int_eq(run(&work), MISS);
    ck_assert_ptr_null(*entries(getenv("NNINFER_CACHE_DIR")));
}
END_TEST

START_TEST(eight_processes_fill_an_empty_cache_together) {
    job work = make_job("crowded", 8), alone = make_job("alone", 8);
    pid_t children[PROCESSES];
    for (size_t i = 0; i < PROCESSES; i++)
        children[i] = start_child(run_job, &work);
    for (size_t i = 0; i < PROCESSES; i++)
        ck_assert_int_ne(await_child(children[i]), FAILED);
    ck_assert_int_eq(run(&work), HIT);
    ck_assert_int_eq(run(&alone), MISS);
    const char **left = entries(work.cache_dir), **expected = entries(alone.cache_dir);
    for (; *left && *expected; left++, expected++)
        ck_assert_str_eq(strrchr(*left, '/'), strrchr(*expected, '/'));
    ck_assert(!*left && !*expected);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, a_second_process_compiles_nothing_but_another_model_does);
    ADD_LOOP_TEST(suite, a_damaged_entry_is_a_miss_and_is_replaced, 3);
    ADD_TEST(suite, an_entry_serves_only_its_own_source_device_and_driver);
    ADD_TEST(suite, the_key_is_the_options_and_the_source);
    ADD_TEST(suite, compiling_evicts_the_least_recently_used_and_stale_drafts_but_nothing_else);
    ADD_TEST(suite, a_cache_that_cannot_be_written_still_runs);
    ADD_TEST(suite, an_empty_name_keeps_nothing);
    ADD_TEST(suite, eight_processes_fill_an_empty_cache_together);
}
