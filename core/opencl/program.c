/* Programs, through the cache of binaries, and their kernel objects. */
#include "core/opencl/program.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/opencl/cache.h"
#include "core/opencl/errors.h"
#include "core/opencl/eviction.h"
#include "core/opencl/loader.h"
#include "core/opencl/platform.h"
#include "core/opencl/queue.h"
#include "core/os/clock.h"
#include "core/os/signals.h"

#include <stdlib.h>
#include <string.h>

/* Some drivers print a count of warnings on standard error. Nothing here may relax the maths. */
static const char OPTIONS[] = "-cl-std=CL1.2 -w";

static bool is_edited(const nn_context *context, const char *source) {
    return context->editor && strstr(source, context->editor->mark);
}

/* All that a binary follows from, besides the device, and where each store has it. */
typedef struct {
    const char *source;
    bool cached;
    nn_cache_path path;
    nn_entry_name entry;
} program_name;

static nninfer_status name_program(const nn_context *context, const char *source,
                                   program_name *name) {
    const nninfer_device_info *device = &context->device->info;
    nn_text key = {0};
    nn_text_printf(&key, "%s%s\n%s", OPTIONS, is_edited(context, source) ? " edited" : "", source);
    nninfer_status status = nn_text_status(&key);
    if (status == NNINFER_OK) {
        name->source = source;
        name->cached =
            nn_cache_locate(context->cache_dir, "programs", "bin", device, key.data, &name->path);
        name->entry = nn_entry_for(device, "program", key.data);
    }
    nn_text_free(&key);
    return status;
}

struct nn_unstored {
    const nn_context *context;
    program_name name;
    cl_program program;
};

static const nn_bundle *bundle_of(const nn_context *context) {
    return context->programs ? context->programs->bundle : NULL;
}

static bool keeps_binaries(const nn_context *context) {
    return bundle_of(context) && bundle_of(context)->may_be_saved;
}

static nninfer_status keep(const nn_context *context, const program_name *name, nn_bytes binary) {
    return keeps_binaries(context)
               ? nn_archive_add_copy(&context->programs->kept, name->entry, binary)
               : NNINFER_OK;
}

/* NULL if the driver refuses it. */
static cl_program build_binary(const nn_context *context, nn_bytes binary) {
    const cl_device_id *id = &context->device->id;
    cl_program program = nn_cl.clCreateProgramWithBinary(context->handle, 1, id, &binary.size,
                                                         &binary.data, NULL, NULL);
    if (!program || nn_cl.clBuildProgram(program, 1, id, OPTIONS, NULL, NULL) == CL_SUCCESS)
        return program;
    nn_cl.clReleaseProgram(program);
    return NULL;
}

/* Leaves `program` NULL if neither the bundle nor the cache holds a sound binary. */
static nninfer_status load(const nn_context *context, const program_name *name,
                           cl_program *program) {
    nn_bytes file = {0}, binary = {0};
    const char *origin = "the bundle";
    *program = NULL;
    if (bundle_of(context))
        NN_TRY(nn_archive_view(&bundle_of(context)->archive, name->entry, &file));
    if (file.size)
        *program = build_binary(context, binary = file);
    if (!*program)
        nn_bytes_free(&file);
    if (!*program && name->cached && nn_cache_fetch(&name->path, &file, &binary)) {
        *program = build_binary(context, binary);
        origin = name->path.text;
    }
    if (*program)
        nn_log(&context->logger, NNINFER_LOG_DEBUG, "loaded a kernel from %s", origin);
    nninfer_status status = *program ? keep(context, name, binary) : NNINFER_OK;
    nn_bytes_free(&file);
    return status;
}

/* A caller's context may have several devices. The program has a binary for ours alone. */
static unsigned char *copy_binary(cl_program program, size_t *size) {
    size_t sizes[NN_MAX_DEVICES] = {0};
    unsigned char *binaries[NN_MAX_DEVICES] = {0};
    if (nn_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
        return NULL;
    for (size_t i = 0; i < NN_MAX_DEVICES; i++) {
        if (sizes[i] == 0)
            continue;
        *size = sizes[i];
        binaries[i] = calloc(*size + 1, 1); /* it may be text */
        if (binaries[i] &&
            !nn_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL))
            return binaries[i];
        free(binaries[i]);
        break;
    }
    return NULL;
}

static nninfer_status store_binary(const nn_context *context, const program_name *name,
                                   cl_program program) {
    size_t size = 0;
    unsigned char *binary =
        name->cached || keeps_binaries(context) ? copy_binary(program, &size) : NULL;
    if (!binary)
        return keeps_binaries(context)
                   ? NN_FAIL(NNINFER_ERROR_DEVICE, "%s gave no binary for the bundle",
                             context->device->info.name)
                   : NNINFER_OK;
    if (name->cached)
        nn_cache_trim(context->cache_dir); /* first, which may make room on a full disk */
    if (name->cached && nn_cache_store(&name->path, (nn_bytes){binary, size}) != NNINFER_OK)
        nn_log(&context->logger, NNINFER_LOG_WARNING, "a kernel was not cached: %s",
               nninfer_error());
    nninfer_status status = keep(context, name, (nn_bytes){binary, size});
    free(binary);
    return status;
}

nninfer_status nn_program_store_last(nn_program_store *store) {
    struct nn_unstored *last = store ? store->last : NULL;
    if (!last)
        return NNINFER_OK;
    nn_signals signals;
    nn_signals_guard(&signals);
    nninfer_status status = store_binary(last->context, &last->name, last->program);
    nn_signals_restore(&signals);
    nn_program_release(last->program);
    free(last);
    store->last = NULL;
    return status;
}

static nninfer_status store_later(const nn_context *context, const program_name *name,
                                  cl_program program) {
    if (!context->programs || (!name->cached && !keeps_binaries(context)))
        return store_binary(context, name, program);
    struct nn_unstored *last = malloc(sizeof *last);
    nninfer_status status = last ? nn_cl_check(nn_cl.clRetainProgram(program), "keeping a program")
                                 : NN_OUT_OF_MEMORY();
    if (status) {
        free(last);
        return status;
    }
    *last = (struct nn_unstored){context, *name, program};
    context->programs->last = last;
    return NNINFER_OK;
}

static nninfer_status fail_with_log(const nn_context *context, cl_program program) {
    cl_device_id id = context->device->id;
    size_t size = 0;
    nn_cl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nn_cl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    nninfer_fail(NNINFER_ERROR_DEVICE,
                 "%s could not compile a kernel:", context->device->info.name);
    nn_error_append("\n");
    nn_error_append(log ? log : "");
    free(log);
    return NNINFER_ERROR_DEVICE;
}

/* Replaces the program, with NULL if this fails. */
static nninfer_status edit(const nn_context *context, cl_program *program) {
    size_t size = 0;
    char *binary = (char *)copy_binary(*program, &size);
    nn_text edited = {0};
    nninfer_status status =
        binary ? context->editor->edit(binary, &edited)
               : NN_FAIL(NNINFER_ERROR_DEVICE, "the driver gave no binary to edit");
    nn_cl.clReleaseProgram(*program);
    *program = status ? NULL
                      : build_binary(context, (nn_bytes){(unsigned char *)edited.data,
                                                         strlen(edited.data) + 1});
    free(binary);
    nn_text_free(&edited);
    return status || *program
               ? status
               : NN_FAIL(NNINFER_ERROR_DEVICE, "the driver refused an edited binary");
}

static nninfer_status compile(const nn_context *context, const program_name *name,
                              cl_program *program) {
    const char *source = name->source;
    cl_int code = CL_SUCCESS;
    uint64_t began = nn_now_ns();
    *program = nn_cl.clCreateProgramWithSource(context->handle, 1, &source, NULL, &code);
    NN_TRY(nn_cl_check(code, "creating a program"));
    const char *own = strstr(source, "cl_khr_subgroups") ? context->device->subgroup_options : NULL;
    code = nn_cl.clBuildProgram(*program, 1, &context->device->id, own ? own : OPTIONS, NULL, NULL);
    if (code == CL_SUCCESS) {
        if (is_edited(context, source))
            NN_TRY(edit(context, program));
        NN_TRY(store_later(context, name, *program));
        nn_log(&context->logger, NNINFER_LOG_DEBUG, "compiled a kernel for %s in %.0f ms",
               context->device->info.name, (double)(nn_now_ns() - began) / 1e6);
        return NNINFER_OK;
    }
    nninfer_status status = code == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(context, *program)
                                                             : nn_cl_check(code, "compiling");
    nn_cl.clReleaseProgram(*program);
    *program = NULL;
    return status;
}

/* Whether a kernel that is nowhere to be had may be compiled. Of a bundle, that is news. */
static nninfer_status permit(const nn_context *context) {
    nn_program_store *store = context->programs;
    const nninfer_device_info *device = &context->device->info;
    const nn_bundle *bundle = bundle_of(context);
    bool bundled = nn_bundle_was_read(bundle);
    char cause[NN_MESSAGE_BYTES / 4] = "the cache lacks a kernel";
    if (bundled && nn_file_read(&bundle->archive.file, 0, &(char){0}, 1))
        nn_format(cause, sizeof cause, "the bundle's file has changed since it was loaded");
    else if (bundled &&
             nn_archive_find(&bundle->archive, nn_entry_for(device, "device", ""), &(nn_file){0}))
        nn_format(cause, sizeof cause, "the bundle has no kernel for these sizes or options");
    else if (bundled)
        nn_format(cause, sizeof cause,
                  "the bundle is for %s under driver %s and nninfer %s, but this is %s (%zu "
                  "compute units) under driver %s and nninfer %s",
                  bundle->target.device, bundle->target.driver, bundle->target.release,
                  device->name, device->compute_units, device->driver, NNINFER_VERSION);
    if (store && store->no_compile)
        return NN_FAIL(NNINFER_ERROR_MODEL, "compiling is forbidden, and %s", cause);
    if (bundled && !store->warned) {
        nn_log(&context->logger, NNINFER_LOG_WARNING, "compiling, because %s", cause);
        store->warned = true;
    }
    return NNINFER_OK;
}

static nninfer_status obtain(const nn_context *context, const program_name *name,
                             const nn_listener *listener, nninfer_event event,
                             cl_program *program) {
    nn_signals signals;
    nn_signals_guard(&signals);
    nninfer_status status = load(context, name, program);
    nn_signals_restore(&signals);
    if (status || *program)
        return status;
    NN_TRY(permit(context));
    NN_TRY(nn_notify(listener, event));
    nn_signals_guard(&signals);
    status = compile(context, name, program);
    nn_signals_restore(&signals);
    return status;
}

nninfer_status nn_program_obtain(const nn_context *context, const char *source,
                                 const nn_listener *listener, nninfer_event event,
                                 cl_program *program) {
    program_name name;
    *program = NULL;
    NN_TRY(nn_program_store_last(context->programs));
    NN_TRY(name_program(context, source, &name));
    nninfer_status status = obtain(context, &name, listener, event, program);
    if (status) {
        nn_program_release(*program);
        *program = NULL;
    }
    return status;
}

void nn_program_release(cl_program program) {
    if (program)
        nn_cl.clReleaseProgram(program);
}

nninfer_status nn_cl_kernel_create(cl_program program, const char *name, cl_kernel *kernel) {
    cl_int code = CL_SUCCESS;
    *kernel = nn_cl.clCreateKernel(program, name, &code);
    return nn_cl_check(code, "creating a kernel");
}

nninfer_status nn_cl_kernel_build(const nn_context *context, const char *source, const char *name,
                                  cl_kernel *kernel) {
    cl_program program = NULL;
    NN_TRY(nn_program_obtain(context, source, &(nn_listener){0}, (nninfer_event){0}, &program));
    nninfer_status status = nn_cl_kernel_create(program, name, kernel);
    nn_program_release(program); /* the kernel keeps it */
    return status;
}

static nninfer_status query(const nn_context *context, cl_kernel kernel,
                            cl_kernel_work_group_info what, size_t size, void *value) {
    return nn_cl_check(
        nn_cl.clGetKernelWorkGroupInfo(kernel, context->device->id, what, size, value, NULL),
        "describing a kernel");
}

nninfer_status nn_cl_kernel_describe(const nn_context *context, cl_kernel kernel,
                                     nn_cl_kernel_info *facts) {
    NN_TRY(query(context, kernel, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t), &facts->group_limit));
    NN_TRY(query(context, kernel, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong), &facts->local_bytes));
    return query(context, kernel, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(cl_ulong),
                 &facts->private_bytes);
}

nninfer_status nn_cl_kernel_set(cl_kernel kernel, size_t index, size_t size, const void *value) {
    return nn_cl_check(nn_cl.clSetKernelArg(kernel, (cl_uint)index, size, value),
                       "setting a kernel's argument");
}

nninfer_status nn_launch(nn_queue *queue, cl_kernel kernel, size_t groups, size_t items) {
    size_t total = groups * items;
    cl_int code = nn_cl.clEnqueueNDRangeKernel(queue->handle, kernel, 1, NULL, &total, &items, 0,
                                               NULL, nn_queue_slot(queue));
    return nn_queue_add(queue, code, "launching a kernel");
}

void nn_cl_kernel_release(cl_kernel kernel) {
    if (kernel)
        nn_cl.clReleaseKernel(kernel);
}
