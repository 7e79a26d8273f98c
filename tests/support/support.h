/* What the tests share. A helper that cannot do its job fails the running test.
 *
 * Tests run in one process, because OpenCL does not survive a fork. Each program gets a scratch
 * folder, an empty NNINFER_CACHE_DIR within it, and a POCL_CACHE_DIR unless one is given.
 * An NNINFER_CACHE_DIR of "" is kept. CK_RUN_CASE=NAME runs one test. */
#ifndef NN_TESTS_SUPPORT_H
#define NN_TESTS_SUPPORT_H

#include "nninfer/nninfer.h"

#include <check.h>
#include <string.h>

/* Each test program defines this, and calls ADD_TEST in it. */
void add_tests(Suite *suite);

/* ADD_LOOP_TEST runs the test with `_i` from 0 to `count` - 1. */
#define ADD_TEST(suite, test) tcase_add_test(test_case((suite), #test), (test))
#define ADD_LOOP_TEST(suite, test, count) \
    tcase_add_loop_test(test_case((suite), #test), (test), 0, (int)(count))
TCase *test_case(Suite *suite, const char *name);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define ASSERT_OK(call) \
    do { \
        nninfer_status assert_status = (call); \
        ck_assert_msg(assert_status == NNINFER_OK, "%s: %s", #call, nninfer_error()); \
    } while (0)

#define ASSERT_CONTAINS(text, part) \
    ck_assert_msg(strstr((text), (part)) != NULL, "\"%s\" is not in \"%.2000s\"", (part), (text))

/* The call fails with `status`, and a message that contains `part`. */
#define ASSERT_FAILS(call, status, part) \
    do { \
        nninfer_status assert_status = (call); \
        ck_assert_msg(assert_status == (status), "%s gave status %d: %s", #call, \
                      (int)assert_status, nninfer_error()); \
        ASSERT_CONTAINS(nninfer_error(), (part)); \
    } while (0)

/* Memory from these functions is zeroed, and lives until the program ends. */
void *test_alloc(size_t count, size_t size);
char *test_format(const char *format, ...) NNINFER_PRINTF(1, 2);

/* The absolute path of `name` in the scratch folder. The writers return that path. */
const char *test_path(const char *name);
const char *test_write(const char *name, const void *data, size_t size);
const char *test_write_text(const char *name, const char *text);

/* The whole file at `path`, with a zero byte after it. `size` may be NULL. */
char *test_read(const char *path, size_t *size);

/* Seeded values in [-1, 1). */
float *test_random(size_t count, uint64_t seed);

/* |actual - expected| / |expected| in the Euclidean norm, or the plain norm of the difference
 * where `expected` is all zero. NaN if either holds one, so assert that it is small. */
double test_relative_error(const float *actual, const float *expected, size_t count);

/* For main.c. */
bool test_support_begin(void);
void test_support_end(void);

#endif
