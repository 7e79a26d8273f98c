/* The settings that make PoCL fast, which it takes only from the environment. */
#include "core/opencl/pocl.h"

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/opencl/loader.h"
#include "core/os/files.h"
#include "core/os/library.h"
#include "core/os/process.h"
#include "nninfer/nninfer.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* ---- POCL_DEVICES ----
 *
 * It is the only way to the calling-thread device, but it hides each driver that it does not name,
 * and naming one whose hardware is missing aborts. Nor can PoCL be asked first, since it reads the
 * variable once. So its installations are looked up as the OpenCL loader would. */

typedef struct {
    size_t found;
    bool has_others; /* one of them has, or may have, a driver that the variable would hide */
} installations;

typedef void (*visitor)(const char *path, void *user);

static size_t visit_matches(const char *folder, int length, const char *pattern, visitor visit,
                            void *user) {
    char path[NN_MAX_PATH];
    nn_format(path, sizeof path, "%.*s/%s", length, folder, pattern);
    return nn_paths_visit(path, visit, user);
}

static int folder_length(const char *path) { return (int)(strrchr(path, '/') - path); }

typedef struct {
    const char *library;
    installations *all;
} installation;

static void judge_driver(const char *path, void *user) {
    /* Those that the variable names, and those that are off unless it does. */
    static const char *const harmless[] = {"-basic.",  "-pthread.", "-remote.", "-proxy.",
                                           "-vulkan.", "-hsa.",     "-ttasim."};
    const installation *pocl = user;
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (strstr(path + folder_length(path), harmless[i]))
            return;
    /* One that does not load, for want of its vendor's library, shows no device anyway. */
    void *library = nn_library_open(pocl->library), *driver = nn_library_open(path);
    pocl->all->has_others |= driver || !library;
    nn_library_close(driver);
    nn_library_close(library);
}

static void judge_library(const char *path, void *user) {
    installations *all = user;
    all->found++;
    /* With no such files, its drivers are built in, and could be any. */
    if (!visit_matches(path, folder_length(path), "pocl/libpocl-devices-*.so", judge_driver,
                       &(installation){path, all}))
        all->has_others = true;
}

/* Steps through a list with colons, which may be NULL. */
static bool next_entry(const char **list, const char **entry, int *length) {
    *entry = *list ? *list + strspn(*list, ":") : "";
    *length = (int)strcspn(*entry, ":");
    *list = *entry + *length;
    return *length > 0;
}

/* To have the linker find a bare name would load LLVM, even for a run that needs no device. */
static void judge_name(const char *name, installations *all) {
    static const char usual[] = "/usr/local/lib:/usr/local/lib64:/usr/lib/*-linux-*:/usr/lib64:"
                                "/usr/lib";
    if (!strstr(name, "libpocl"))
        return;
    if (strchr(name, '/')) {
        if (nn_path_exists(name))
            judge_library(name, all);
        return;
    }
    const char *lists[] = {nn_env("LD_LIBRARY_PATH"), usual}, *folder = NULL;
    int length = 0;
    for (size_t i = 0; i < COUNT(lists); i++)
        while (next_entry(&lists[i], &folder, &length))
            if (visit_matches(folder, length, name, judge_library, all))
                return;
    all->has_others = true;
}

static void judge_icd_file(const char *path, void *all) {
    char name[NN_MAX_PATH] = "";
    nn_bytes text;
    if (nn_file_load(NULL, path, &text) != NNINFER_OK || !text.size)
        return;
    memcpy(name, text.data, text.size < sizeof name ? text.size : sizeof name - 1);
    nn_bytes_free(&text);
    name[strcspn(name, "\r\n")] = '\0';
    judge_name(name, all);
}

static size_t judge_folder(const char *folder, const char *pattern, installations *all) {
    return visit_matches(folder, (int)strlen(folder), pattern, judge_icd_file, all);
}

static void judge_vendors(installations *all) {
    const char *chosen = nn_env("OCL_ICD_VENDORS"), *folder = nn_env("OPENCL_VENDOR_PATH");
    folder = folder && *folder ? folder : "/etc/OpenCL/vendors";
    if (chosen && *chosen) { /* a folder, a file, one in the usual folder, or a library */
        if (judge_folder(chosen, "*.icd", all) || judge_folder(folder, chosen, all))
            return;
        if (strstr(chosen, ".icd"))
            judge_icd_file(chosen, all);
        else
            judge_name(chosen, all);
        return;
    }
    judge_folder(folder, "*.icd", all);
    /* A loader with a prefix of its own, such as conda's, looks there. */
    const char *loader = nn_opencl_library();
    if (loader && strchr(loader, '/'))
        visit_matches(loader, folder_length(loader), "../etc/OpenCL/vendors/*.icd", judge_icd_file,
                      all);
}

static bool may_name_devices(void) {
    installations all = {0};
    judge_vendors(&all);
    const char *list = nn_env("OCL_ICD_FILENAMES"), *entry = NULL;
    for (int length = 0; next_entry(&list, &entry, &length);) {
        char name[NN_MAX_PATH];
        nn_format(name, sizeof name, "%.*s", length, entry);
        judge_name(name, &all);
    }
    return all.found > 0 && !all.has_others;
}

/* ---- POCL_AFFINITY ---- */

/* PoCL pins its thread i to processor i, and aborts if it cannot. That is sound only if there is a
 * thread for every processor, and the process may use them all. */
static bool may_pin_threads(void) {
    static const char *const thread_counts[] = {
        "POCL_MAX_PTHREAD_COUNT", "POCL_PTHREAD_MIN_THREADS", "POCL_CPU_MAX_CU_COUNT",
        "POCL_CPU_MIN_CU_COUNT",  "POCL_MAX_COMPUTE_UNITS",   "HWLOC_SYNTHETIC",
        "HWLOC_XMLFILE"};
    bool may = nn_has_all_processors();
    for (size_t i = 0; i < COUNT(thread_counts); i++)
        may &= !nn_env(thread_counts[i]);
    return may;
}

/* The value in the environment, if it is ours. Other threads may be running by the time that it is
 * withdrawn, so it is changed in place, where setenv could move the whole environment. */
static char *pinning;

static void pin_threads(void) {
    static const char setting[] = "POCL_AFFINITY=1";
    char *entry = strdup(setting);
    if (entry && nn_env_put(entry))
        pinning = entry + strlen(setting) - 1;
    else
        free(entry);
}

void nn_pocl_before_start(void) {
    if (pinning && !may_pin_threads())
        *pinning = '0';
}

void nn_pocl_after_start(void) {
    if (pinning)
        *pinning = '0';
}

void nninfer_set_up_pocl(void) {
    if (!nn_env("POCL_DEVICES") && may_name_devices())
        nn_env_set("POCL_DEVICES", "pthread basic");
    if (!nn_env("POCL_AFFINITY") && may_pin_threads())
        pin_threads();
}
