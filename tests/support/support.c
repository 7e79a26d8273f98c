#include "tests/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct block {
    struct block *next;
    max_align_t data[];
} block;

static block *blocks;
static char scratch[PATH_MAX];

static bool set_folder(const char *variable, const char *name, bool replace) {
    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/%s", scratch, name);
    return mkdir(path, 0700) == 0 && setenv(variable, path, replace) == 0;
}

bool test_support_begin(void) {
    const char *parent = getenv("TEST_TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/nninfer-test-XXXXXX", parent ? parent : "/tmp");
    const char *cache = getenv("NNINFER_CACHE_DIR");
    return mkdtemp(scratch) && set_folder("POCL_CACHE_DIR", "pocl-cache", false) &&
           set_folder("NNINFER_CACHE_DIR", "nninfer-cache", cache && *cache);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    return remove(path);
}

void test_support_end(void) {
    (void)nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

TCase *test_case(Suite *suite, const char *name) {
    TCase *test = tcase_create(name);
    suite_add_tcase(suite, test);
    return test;
}

void *test_alloc(size_t count, size_t size) {
    block *fresh = calloc(1, sizeof *fresh + count * size);
    if (!fresh) /* an assertion that passes writes to a file */
        ck_abort_msg("out of memory");
    fresh->next = blocks;
    blocks = fresh;
    return fresh->data;
}

char *test_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = test_alloc(size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *test_path(const char *name) { return test_format("%s/%s", scratch, name); }

const char *test_write(const char *name, const void *data, size_t size) {
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file != NULL, "cannot write %s", path);
    size_t written = fwrite(data, 1, size, file);
    ck_assert_msg(fclose(file) == 0 && written == size, "cannot write %s", path);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write(name, text, strlen(text));
}

char *test_read(const char *path, size_t *size) {
    struct stat info;
    ck_assert_msg(stat(path, &info) == 0, "cannot find %s", path);
    char *data = test_alloc((size_t)info.st_size + 1, 1);
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    size_t count = fread(data, 1, (size_t)info.st_size, file);
    ck_assert_msg(fclose(file) == 0 && count == (size_t)info.st_size, "cannot read %s", path);
    if (size)
        *size = count;
    return data;
}

float *test_random(size_t count, uint64_t seed) {
    float *values = test_alloc(count, sizeof *values);
    uint64_t state = (seed + 1) * 0x9E3779B97F4A7C15U;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = (float)(state >> 40) * 0x1p-23F - 1;
    }
    return values;
}

double test_relative_error(const float *actual, const float *expected, size_t count) {
    double difference = 0, norm = 0;
    for (size_t i = 0; i < count; i++) {
        difference += pow((double)actual[i] - expected[i], 2);
        norm += pow(expected[i], 2);
    }
    return sqrt(norm > 0 ? difference / norm : difference);
}
