/* core/os on any system. It does without Check, so that tools/dev.d/cross.sh can build it. */
#include "core/os/clock.h"
#include "core/os/draft.h"
#include "core/os/files.h"
#include "core/os/library.h"
#include "core/os/locale.h"
#include "core/os/memory.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/spill.h"
#include "core/os/stdio.h"
#include "core/os/thread.h"

#include <locale.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FOREIGN "\xC3\xA9\xE6\xA8\xA1\xF0\x9F\x98\x80" /* in no one code page */

static void check(bool holds, const char *condition, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", __FILE__, line, condition, errno);
    exit(1);
}

typedef struct {
    char text[NN_MAX_PATH];
} path;

static path scratch;

static path in(const path *folder, const char *name) {
    path joined;
    CHECK(nn_path_fits(nn_format(joined.text, NN_MAX_PATH, "%s/%s", folder->text, name)));
    return joined;
}

static void draft_text(nn_draft *draft, const path *file, const char *text) {
    int descriptor = nn_draft_open(draft, file->text);
    CHECK(descriptor >= 0);
    CHECK(nn_draft_append(descriptor, text, 1) == 0);
    CHECK(nn_draft_append(descriptor, text + 1, strlen(text) - 1) == 0);
    CHECK(nn_draft_sync(draft, descriptor) == 0 && nn_draft_close(descriptor) == 0);
}

static void write_text(const path *file, const char *text) {
    nn_draft draft = {0};
    draft_text(&draft, file, text);
    CHECK(nn_draft_commit(&draft) == 0);
}

static bool holds(const path *file, const char *text) {
    nn_file_info info;
    char data[64];
    int descriptor = -1;
    CHECK(nn_path_open(file->text, &info, &descriptor) == 0 && info.bytes < sizeof data);
    CHECK(nn_descriptor_read(descriptor, 0, data, (size_t)info.bytes + 1) == EIO);
    CHECK(nn_descriptor_read(descriptor, 0, data, (size_t)info.bytes) == 0);
    bool same = info.bytes == strlen(text) && !memcmp(data, text, strlen(text));
    nn_descriptor_close(descriptor);
    return same;
}

static bool count_file(const char *name, const nn_file_info *info, void *count) {
    *(int *)count += info->kind == NN_REGULAR_FILE;
    return true;
}

static int files_in(const path *folder) {
    int count = 0;
    nn_folder_visit(folder->text, count_file, &count);
    return count;
}

static void paths_have_roots_and_names(void) {
    static const struct {
        const char *path;
        size_t root[2], folder[2]; /* elsewhere, and on Windows */
    } cases[] = {
        {"", {0, 0}, {0, 0}},        {"a/b", {0, 0}, {2, 2}},   {"/a/", {1, 1}, {3, 3}},
        {"a\\b", {0, 0}, {0, 2}},    {"\\a", {0, 1}, {0, 1}},   {"C:a", {0, 2}, {0, 2}},
        {"C:\\a/b", {0, 3}, {5, 5}}, {"\\\\s", {0, 3}, {0, 3}}, {"\\\\s\\t\\a\\b", {0, 6}, {0, 8}},
        {"//s/t", {1, 5}, {4, 5}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK(nn_path_root(cases[i].path) == cases[i].root[NN_WINDOWS_PATHS]);
        CHECK((size_t)nn_path_folder_length(cases[i].path) == cases[i].folder[NN_WINDOWS_PATHS]);
    }
}

static void drafts_replace_files_whole(void) {
    path one = in(&scratch, FOREIGN), other = in(&scratch, "other");
    nn_draft first = {0}, second = {0};
    bool stranded = true;
    write_text(&one, "old\n\x1A\r\n");
    draft_text(&first, &one, "dropped");
    CHECK(files_in(&scratch) == 2);
    nn_draft_discard(&first);
    CHECK(holds(&one, "old\n\x1A\r\n") && files_in(&scratch) == 1);
    write_text(&one, "new");
    CHECK(holds(&one, "new"));

    draft_text(&first, &one, "first");
    draft_text(&second, &other, "second");
    CHECK(nn_draft_commit_pair(&first, &second, &stranded) == 0 && !stranded);
    CHECK(holds(&one, "first") && holds(&other, "second") && files_in(&scratch) == 2);

    /* As when Ctrl-C comes during a write. */
    int descriptor = nn_draft_open(&first, one.text);
    nn_draft_discard(&first);
    CHECK(nn_draft_close(descriptor) == 0 && files_in(&scratch) == 2);
    CHECK(nn_draft_open(&first, in(&scratch, "missing/file").text) < 0 && errno == ENOENT);
    nn_path_remove(one.text);
    nn_path_remove(other.text);
}

static void expect_path(const char *found, void *file) { CHECK(!strcmp(found, file)); }

static void files_are_found_in_deep_folders(void) {
    char name[201] = FOREIGN;
    memset(name + strlen(name), 'x', sizeof name - 1 - strlen(name));
    path outer = in(&scratch, name), inner = in(&outer, name), file = in(&inner, "a.icd"), real;
    CHECK(!nn_folder_create(outer.text) && !nn_folder_create(inner.text));
    CHECK(!nn_folder_create(inner.text));
    write_text(&file, "0123456789");
    CHECK(nn_paths_visit(in(&inner, "*.icd").text, expect_path, file.text) == 1);

    nn_file_info info, again;
    int opened = 0;
    /* Wine cannot resolve a path as long as the file's. */
    CHECK(nn_path_resolve(in(&scratch, ".").text, real.text) && !strchr(real.text, '\\'));
    CHECK(nn_path_info(file.text, &info));
    CHECK(nn_path_info(in(&real, file.text + strlen(scratch.text) + 1).text, &again));
    CHECK(nn_same_file(&info, &again) && info.bytes == 10 && info.links == 1);
    CHECK(llabs(info.changed_seconds - time(NULL)) < (int64_t)24 * 3600);
    CHECK(nn_path_open(inner.text, &again, &opened) == 0 && again.kind == NN_FOLDER && opened < 0);
    CHECK(!nn_same_file(&info, &again));
    CHECK(nn_path_open(in(&inner, "b").text, &again, &opened) == ENOENT && !again.kind);
    CHECK(nn_path_open(NN_WINDOWS_PATHS ? "NUL" : "/dev/null", &again, &opened) == 0);
    CHECK(again.kind == NN_DUPLEX_FILE && opened < 0);

    char text[8] = "";
    FILE *stream = nn_stdio_open(file.text, "rb");
    CHECK(stream && nn_stdio_info(stream, &again) && nn_same_file(&info, &again));
    CHECK(!nn_stdio_is_terminal(stream));
    CHECK(nn_stdio_read_some(stream, text, 2) == 2 && !strcmp(text, "01"));
    CHECK(nn_stdio_read_at(stream, 7, text, 7) == 3 && !strcmp(text, "789"));
    fclose(stream);
    nn_path_remove(file.text);
    nn_path_remove(inner.text);
    nn_path_remove(outer.text);
}

static void a_spill_gives_its_data_back_and_leaves_nothing(void) {
    CHECK(nn_env_set(NN_WINDOWS_PATHS ? "TMP" : "TMPDIR", scratch.text));
    nn_spill spill = {0};
    uint64_t first = 1, second = 0;
    char text[4] = "";
    CHECK(nn_spill_write(&spill, "abc", 3, &first) && first == 0);
    CHECK(nn_spill_read(&spill, 0, text, 1) == 0 && !strcmp(text, "a"));
    CHECK(nn_spill_write(&spill, "d\nf", 3, &second) && second == 3);
    CHECK(nn_spill_read(&spill, 2, text, 3) == 0 && !strcmp(text, "cd\n"));
    CHECK(nn_spill_read(&spill, 5, text, 2) == EIO);
    nn_spill_close(&spill);
    CHECK(files_in(&scratch) == 0);
}

static nn_mutex lock = NN_MUTEX_INIT;
static nn_condition changed;

static void *use_the_stack(void *done) {
    volatile char deep[NN_STACK_BYTES / 2];
    for (size_t i = sizeof deep; i--;)
        deep[i] = 1;
    nn_mutex_lock(&lock);
    *(bool *)done = deep[0];
    nn_condition_broadcast(&changed);
    nn_mutex_unlock(&lock);
    return NULL;
}

static void threads_have_room_and_wake_each_other(void) {
    nn_thread thread;
    bool done = false;
    nn_condition_init(&changed);
    nn_mutex_lock(&lock);
    for (uint64_t deadline = nn_now_ns() + 2000000; nn_now_ns() < deadline;)
        nn_condition_wait_until(&changed, &lock, deadline);
    nn_condition_wait_until(&changed, &lock, 0);
    CHECK(nn_thread_start(&thread, use_the_stack, &done));
    while (!done)
        nn_condition_wait(&changed, &lock);
    nn_mutex_unlock(&lock);
    nn_thread_join(thread);
    nn_condition_destroy(&changed);
    nn_sleep_ns(1000000);
    CHECK(nn_processor_count() >= 1);
}

static void the_environment_is_utf8(void) {
    CHECK(!nn_env("NNINFER_TEST") && nn_env_set("NNINFER_TEST", FOREIGN));
    CHECK(!strcmp(nn_env("NNINFER_TEST"), FOREIGN));
    CHECK(nn_env_set("NNINFER_TEST", NULL) && !nn_env("NNINFER_TEST"));
    CHECK(!nn_library_open("nninfer-has-no-such-library"));
}

static void memory_is_aligned(void) {
    void *memory = nn_aligned_alloc(4096, 8192);
    CHECK(memory && (uintptr_t)memory % 4096 == 0);
    nn_aligned_free(memory);
}

/* Only Windows is sure to have such a locale. tests/session/locale_test.c makes one for Linux. */
static void numbers_ignore_the_locale(void) {
    CHECK(!NN_WINDOWS_PATHS || setlocale(LC_ALL, "German"));
    CHECK(!NN_WINDOWS_PATHS || localeconv()->decimal_point[0] == ',');
    char text[64];
    double value = 0;
    nn_format(text, sizeof text, "%s,%zu%%f,%*.1f,%g,%a", "1,5", (size_t)7, 5, 2.5, 0.25, 1.5);
    CHECK(!strcmp(text, "1,5,7%f,  2.5,0.25,0x1.8p+0"));
    CHECK(nn_format(text, 4, "%.3f", 1.5) == 5 && !strcmp(text, "1.5"));
    CHECK(nn_parse_real("1.5e1", &value) && value == 15 && !nn_parse_real("1,5", &value));
}

int main(void) {
    CHECK(nn_folder_create_temporary(scratch.text) == 0);
    paths_have_roots_and_names();
    drafts_replace_files_whole();
    files_are_found_in_deep_folders();
    a_spill_gives_its_data_back_and_leaves_nothing();
    threads_have_room_and_wake_each_other();
    the_environment_is_utf8();
    memory_is_aligned();
    numbers_ignore_the_locale();
    nn_path_remove(scratch.text);
    CHECK(!nn_path_exists(scratch.text));
    return 0;
}
